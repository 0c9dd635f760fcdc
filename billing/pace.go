package billing

import (
	"context"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tillproof/tillproof"
)

// pace keeps a process under Stripe's limits, with room left for urgent calls.
type pace struct {
	all, bulk *rate.Limiter

	mu        sync.Mutex
	resources map[string]*rate.Limiter // of calls that are not urgent
	quietTill time.Time                // after a 429 only urgent calls go out
}

func newPace(limit int) *pace {
	return &pace{
		all:       rate.NewLimiter(rate.Limit(limit), max(limit/4, 1)),
		bulk:      rate.NewLimiter(rate.Limit(limit)*3/4, max(limit/16, 1)),
		resources: map[string]*rate.Limiter{},
	}
}

// admit waits for the turn of a call to path.
func (p *pace) admit(ctx context.Context, path string, priority tillproof.Priority) error {
	if priority != tillproof.Urgent {
		resource, quiet := p.restraints(path)
		if err := sleep(ctx, quiet); err != nil {
			return err
		}
		if err := resource.Wait(ctx); err != nil {
			return err
		}
		if err := p.bulk.Wait(ctx); err != nil {
			return err
		}
	}
	return p.all.Wait(ctx)
}

// restraints gives a resource a quarter of the rate, as Stripe gives an endpoint a
// quarter of the account's. A flood would else get purchases refused there.
func (p *pace) restraints(path string) (resource *rate.Limiter, quiet time.Duration) {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resources[name] == nil {
		p.resources[name] = rate.NewLimiter(p.all.Limit()/4, p.bulk.Burst())
	}
	return p.resources[name], time.Until(p.quietTill)
}

func (p *pace) quiet(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quietTill = time.Now().Add(d)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
