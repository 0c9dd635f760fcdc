package specimens

import (
	"context"
	"slices"
)

// The flaws are in flaws_*.go. Unless it names another design, each replaces one step of the advisory lock.
// These helpers keep a flaw down to the lines that are wrong.

// onWrite puts f in the place of the write of one kind of change. The sound write is f's last argument.
func onWrite[C change](a *app, f func(ctx context.Context, tx querier, c C, write func(C) error) error) {
	sound := a.write
	a.write = func(ctx context.Context, tx querier, c change) error {
		if c, ok := c.(C); ok {
			return f(ctx, tx, c, func(c C) error { return sound(ctx, tx, c) })
		}
		return sound(ctx, tx, c)
	}
}

// afterRead lets f alter what reading one kind of subject found.
func afterRead(a *app, k kind, f func(ctx context.Context, tx querier, j job, out *outcome) error) {
	sound := a.read
	a.read = func(ctx context.Context, tx querier, j job) (outcome, error) {
		out, err := sound(ctx, tx, j)
		if err == nil && j.kind == k {
			err = f(ctx, tx, j, &out)
		}
		return out, err
	}
}

// onEvent puts f in the place of the handler. The sound handler is f's last argument.
func onEvent(a *app, f func(ctx context.Context, e event, handle func() error) error) {
	sound := a.handle
	a.handle = func(ctx context.Context, e event) error {
		return f(ctx, e, func() error { return sound(ctx, e) })
	}
}

// ignoreEvents acknowledges events of these types and does nothing.
func ignoreEvents(types ...string) func(*app) {
	return func(a *app) {
		onEvent(a, func(_ context.Context, e event, handle func() error) error {
			if slices.Contains(types, e.Type) {
				return nil
			}
			return handle()
		})
	}
}

// skipLock leaves out the lock for some jobs.
func skipLock(when func(job) bool) func(*app) {
	return func(a *app) {
		sound := a.lock
		a.lock = func(ctx context.Context, tx querier, j job) error {
			if when(j) {
				return nil
			}
			return sound(ctx, tx, j)
		}
	}
}

// overlook makes work with one type of cause miss the payment's row when the row meets a condition, in
// which cause_id is the id of the event in hand.
func overlook(cause, condition string) func(*app) {
	return func(a *app) {
		sound := a.granted
		a.granted = func(ctx context.Context, tx querier, p payment) (int64, bool, error) {
			if p.cause.Type != cause {
				return sound(ctx, tx, p)
			}
			return one[int64](ctx, tx, `
				select credits from payments, (select $2::text) as cause (cause_id)
				where id = $1 and not (`+condition+`)`, p.id, p.cause.ID)
		}
	}
}

// firstSight records an event's id, and reports whether it was new.
func firstSight(ctx context.Context, q querier, e event) (bool, error) {
	_, first, err := one[bool](ctx, q, `insert into events (id) values ($1) on conflict do nothing returning true`, e.ID)
	return first, err
}

func (o *outcome) dropNext(k kind) {
	o.next = slices.DeleteFunc(o.next, func(j job) bool { return j.kind == k })
}
