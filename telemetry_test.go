package tillproof_test

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/tillproof/tillproof"
)

func TestTelemetry(t *testing.T) {
	s := newShop(t)
	reader, spans := metric.NewManualReader(), tracetest.NewSpanRecorder()
	rt := s.runtime(tillproof.Config{
		MeterProvider:  metric.NewMeterProvider(metric.WithReader(reader)),
		TracerProvider: trace.NewTracerProvider(trace.WithSpanProcessor(spans)),
	})
	rt.Outbox("receipt", tillproof.Sender{Send: func(context.Context, tillproof.Message) error { return nil }})
	rt.On("paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		if e.ID == "evt_bad" {
			return tillproof.Permanent(errors.New("bad"))
		}
		return rt.Enqueue(ctx, tx, tillproof.Message{Topic: "receipt", Key: e.ObjectID})
	})
	s.deliver(rt, paid("evt_1"), 200)
	s.deliver(rt, paid("evt_bad"), 503)
	s.must(rt.Signal(t.Context(), signal("customer", "cus_1")))
	s.exec(`update tillproof.work set since = now() - interval '1h' * case kind when 'customer' then 1 when 'event' then 9 else 2 end;
		update tillproof.events set received_at = now() - interval '3h'`)

	var collected metricdata.ResourceMetrics
	s.must(reader.Collect(t.Context(), &collected))
	got := map[string]float64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Gauge[float64]:
			got[m.Name] = data.DataPoints[0].Value
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				got[m.Name+" "+p.Attributes.Encoded(attribute.DefaultEncoder())] = float64(p.Count)
			}
		}
	}
	want := map[string]float64{
		"tillproof.delivery.duration result=settled":           1,
		"tillproof.delivery.duration result=unsettled":         1,
		"tillproof.attempt.duration kind=event,outcome=done":   1,
		"tillproof.attempt.duration kind=event,outcome=parked": 1,

		"tillproof.work.pending":  2,
		"tillproof.work.parked":   1,
		"tillproof.work.oldest":   3600,
		"tillproof.outbox.oldest": 7200,
		"tillproof.silence":       10800,
		"tillproof.workers":       0,
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0.05, 0)); diff != "" {
		t.Error(diff)
	}
	ended := spans.Ended()
	if len(ended) != 4 || ended[0].Name() != "tillproof.attempt" || ended[0].Parent().SpanID() != ended[1].SpanContext().SpanID() {
		t.Errorf("want two deliveries, each with an attempt inside it; got %d spans", len(ended))
	}
}
