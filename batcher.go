package tillproof

import (
	"sync"
	"time"
)

// A batcher runs items in groups, with no timer: an item starts at once if a slot
// is free, and those that arrive meanwhile form the next group. A group keeps its
// slot for patience at most, so one that is stuck does not stop the rest. An idle
// batcher has no goroutines.
type batcher[T any] struct {
	slots    int
	patience time.Duration
	take     func(queue []T) (group, rest []T) // called with mu held
	run      func(group []T)

	mu    sync.Mutex
	queue []T
	busy  int
}

func (b *batcher[T]) add(items ...T) {
	b.update(func() { b.queue = append(b.queue, items...) })
}

// update makes a change under the lock, and starts the groups that it allows.
func (b *batcher[T]) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	for b.busy < b.slots && len(b.queue) > 0 {
		var group []T
		if group, b.queue = b.take(b.queue); len(group) == 0 {
			return
		}
		b.busy++
		go func() {
			defer within(b.patience, func() { b.update(func() { b.busy-- }) })()
			b.run(group)
		}()
	}
}

// within calls f once: after d, or when the result is called if that is sooner.
func within(d time.Duration, f func()) (now func()) {
	timer := time.AfterFunc(d, f)
	return func() {
		if timer.Stop() {
			f()
		}
	}
}
