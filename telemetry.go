package tillproof

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/tillproof/tillproof/internal/store"
)

const instrumentation = "github.com/tillproof/tillproof"

type telemetry struct {
	logger     *slog.Logger
	tracer     trace.Tracer
	deliveries metric.Float64Histogram
	attempts   metric.Float64Histogram
	// Anyone can send a bad request, so they cannot each have a line in the log.
	refusals, sheds, foreign rate.Sometimes
}

func newTelemetry(cfg Config, stats func(context.Context) (store.Stats, error)) (*telemetry, error) {
	t := &telemetry{
		logger:   cfg.Logger,
		tracer:   cfg.TracerProvider.Tracer(instrumentation),
		refusals: rate.Sometimes{Interval: time.Second},
		sheds:    rate.Sometimes{Interval: time.Second},
		foreign:  rate.Sometimes{Interval: time.Minute},
	}
	meter := cfg.MeterProvider.Meter(instrumentation)
	var errs []error
	histogram := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(.001, .005, .025, .1, .25, 1, 2.5, 10, 60))
		errs = append(errs, err)
		return h
	}
	gauge := func(name, unit, description string) metric.Float64ObservableGauge {
		g, err := meter.Float64ObservableGauge(name, metric.WithDescription(description), metric.WithUnit(unit))
		errs = append(errs, err)
		return g
	}
	t.deliveries = histogram("tillproof.delivery.duration", "Webhook requests, by result.")
	t.attempts = histogram("tillproof.attempt.duration", "Attempts at work, by kind and outcome.")
	var (
		pending = gauge("tillproof.work.pending", "{subject}", "Unsettled work that is not parked.")
		parked  = gauge("tillproof.work.parked", "{subject}", "Work that waits for a person.")
		oldest  = gauge("tillproof.work.oldest", "s", "Age of the oldest pending work, messages apart.")
		outbox  = gauge("tillproof.outbox.oldest", "s", "Age of the oldest unsent message that is not parked.")
		silence = gauge("tillproof.silence", "s", "Time since a webhook last brought a new event.")
		workers = gauge("tillproof.workers", "{worker}", "Replicas that are working the queue.")
	)
	// The database is asked only when a provider collects.
	_, err := meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		s, err := stats(ctx)
		if err != nil {
			// An error here would make the provider drop the application's metrics too.
			t.logger.WarnContext(ctx, "tillproof: cannot measure the queue", "error", err)
			return nil
		}
		o.ObserveFloat64(pending, float64(s.Pending))
		o.ObserveFloat64(parked, float64(s.Parked))
		o.ObserveFloat64(oldest, s.OldestPending.Seconds())
		o.ObserveFloat64(outbox, s.OldestMessage.Seconds())
		o.ObserveFloat64(workers, float64(s.Workers))
		if s.Silence > 0 {
			o.ObserveFloat64(silence, s.Silence.Seconds())
		}
		return nil
	}, pending, parked, oldest, outbox, silence, workers)
	return t, errors.Join(append(errs, err)...)
}

func (t *telemetry) startDelivery(ctx context.Context) (context.Context, func(Event, reply)) {
	started := time.Now()
	ctx, span := t.tracer.Start(ctx, "tillproof.delivery")
	return ctx, func(e Event, answer reply) {
		result := attribute.String("result", answer.result)
		if t.deliveries.Enabled(ctx) {
			t.deliveries.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(result))
		}
		if span.IsRecording() {
			span.SetAttributes(result, attribute.String("event.id", e.ID), attribute.String("event.type", e.Type))
			if answer.status != http.StatusOK {
				span.SetStatus(codes.Error, answer.text)
			}
		}
		span.End()

		switch answer.result {
		case "refused":
			t.refusals.Do(func() { t.logger.WarnContext(ctx, "tillproof: refused a request", "reason", answer.text) })
		case replyShed.result:
			t.sheds.Do(func() { t.logger.WarnContext(ctx, "tillproof: overloaded, so asking Stripe to retry") })
		case replyForeign.result:
			t.foreign.Do(func() {
				t.logger.WarnContext(ctx, "tillproof: dropped an event of another mode or account",
					"event", e.ID, "live", e.Live, "account", e.Account)
			})
		}
	}
}

func (t *telemetry) startAttempt(ctx context.Context, c store.Claim) (context.Context, func(store.Outcome)) {
	started := time.Now()
	ctx, span := t.tracer.Start(ctx, "tillproof.attempt")
	return ctx, func(outcome store.Outcome) {
		kind, result := attribute.String("kind", c.Kind), attribute.String("outcome", string(outcome))
		if t.attempts.Enabled(ctx) {
			t.attempts.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(kind, result))
		}
		if span.IsRecording() {
			span.SetAttributes(kind, result, attribute.String("key", c.Key), attribute.Int("attempt", c.Attempts))
			if outcome == store.Retry || outcome == store.Parked {
				span.SetStatus(codes.Error, string(outcome))
			}
		}
		span.End()
	}
}
