package tillproof

import (
	"sync"
	"time"
)

// A batcher runs items in groups, and never waits for a group to fill. An item
// starts at once if nothing is running. Those that arrive meanwhile form the next
// group, which starts when it is full or the running ones end. They wait patience
// at most, so a group that is stuck does not stop the rest. An idle batcher has no
// goroutines.
type batcher[T any] struct {
	patience time.Duration
	// take removes a group from a queue, or returns nil. It is called with mu held.
	take func(queue []T, onlyFull bool) (group, rest []T)
	run  func(group []T)

	mu      sync.Mutex
	queue   []T
	running int // groups younger than patience
}

func (b *batcher[T]) add(items ...T) {
	b.update(func() { b.queue = append(b.queue, items...) })
}

// do is add for a caller that will only wait. If item can start at once, it runs
// on the caller's goroutine, which saves two wake-ups.
func (b *batcher[T]) do(item T) {
	var group []T
	b.update(func() {
		if b.queue = append(b.queue, item); len(b.queue) == 1 {
			group = b.next()
		}
	})
	if group != nil {
		b.runGroup(group)
	}
}

// update makes a change under the lock, and starts the groups that it allows.
func (b *batcher[T]) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	for group := b.next(); group != nil; group = b.next() {
		go b.runGroup(group)
	}
}

func (b *batcher[T]) next() (group []T) {
	if len(b.queue) > 0 {
		if group, b.queue = b.take(b.queue, b.running > 0); group != nil {
			b.running++
		}
	}
	return group
}

func (b *batcher[T]) runGroup(group []T) {
	defer within(b.patience, func() { b.update(func() { b.running-- }) })()
	b.run(group)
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
