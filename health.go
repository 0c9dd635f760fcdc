package tillproof

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

const heartbeat = 10 * time.Second

// Health fails if the database does, or if work has been due for longer than
// [Tuning.Wait] and no replica is in [Runtime.Run]. Alert on it. Do not take a
// replica out of service for it: that would only turn Stripe's deliveries away.
func (r *Runtime[Tx]) Health(ctx context.Context) error {
	stats, err := r.stats(ctx)
	if err != nil {
		return fmt.Errorf("tillproof: %w", err)
	}
	if stats.Workers == 0 && stats.Overdue > r.cfg.Wait {
		return fmt.Errorf("tillproof: work has been due for %s and no worker is alive; call Run", stats.Overdue.Round(time.Second))
	}
	return nil
}

func (r *Runtime[Tx]) stats(ctx context.Context) (store.Stats, error) {
	ctx, cancel := r.bookkeeping(ctx)
	defer cancel()
	return r.store.Stats(ctx)
}

// beat says that this worker is alive until ctx ends, and then that it is gone.
func (r *Runtime[Tx]) beat(ctx context.Context) {
	host, _ := os.Hostname()
	id := fmt.Sprintf("%s/%d/%s", host, os.Getpid(), rand.Text()[:6])
	send := func(ttl time.Duration) error {
		// Not cancelled with ctx, or a last beat could land after the farewell.
		ctx, cancel := r.bookkeeping(context.WithoutCancel(ctx))
		defer cancel()
		return r.store.Heartbeat(ctx, id, ttl)
	}
	for ctx.Err() == nil {
		wait := heartbeat
		if err := send(3 * heartbeat); err != nil {
			r.cfg.Logger.WarnContext(ctx, "tillproof: cannot record a heartbeat", "error", err)
			wait = min(wait, 5*r.cfg.Poll)
		}
		_ = sleep(ctx, wait, nil)
	}
	_ = send(0) // Failing that, the last beat expires.
}
