package rig

import (
	"sync"
	"time"
)

const (
	// maxRequests bounds ordinary steps in flight, so that the app is never judged on our own overload.
	maxRequests = 8
	// turnLength is how long one side keeps the stage while the other waits.
	turnLength = time.Second
)

// A gate lets ordinary steps on stage together, or one trial alone. Each side keeps
// its turn while it has use for it, since every change of sides idles the app.
type gate struct {
	mu      sync.Mutex
	solo    bool // whose turn it is
	since   time.Time
	inside  int
	waiting map[bool][]chan struct{}
}

func (g *gate) enter(solo bool) {
	admitted := make(chan struct{})
	g.mu.Lock()
	if g.waiting == nil {
		g.waiting = map[bool][]chan struct{}{}
	}
	g.waiting[solo] = append(g.waiting[solo], admitted)
	g.admit()
	g.mu.Unlock()
	<-admitted
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	g.admit()
}

func (g *gate) admit() {
	idle := g.inside == 0 && len(g.waiting[g.solo]) == 0
	if len(g.waiting[!g.solo]) > 0 && (idle || time.Since(g.since) > turnLength) {
		if g.inside > 0 {
			return
		}
		g.solo, g.since = !g.solo, time.Now()
	}
	room := maxRequests
	if g.solo {
		room = 1
	}
	for ; g.inside < room && len(g.waiting[g.solo]) > 0; g.inside++ {
		close(g.waiting[g.solo][0])
		g.waiting[g.solo] = g.waiting[g.solo][1:]
	}
}
