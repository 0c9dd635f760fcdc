package triage

import (
	"context"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/internal/human"
)

// A Level grades a [Finding].
type Level string

// The levels. Fail means that effects are not happening, or will not.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// A Finding is the result of one check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

// Findingf makes a finding with a formatted message.
func Findingf(check string, level Level, format string, args ...any) Finding {
	return Finding{check, level, fmt.Sprintf(format, args...)}
}

// Doctor checks the schema, the workers and the queue, and through [Desk.Stripe]
// the key and the webhook endpoint. With no endpoint URL, any endpoint will do.
func (d *Desk) Doctor(ctx context.Context, endpoint string) ([]Finding, error) {
	if err := d.CheckSchema(ctx); err != nil {
		return nil, err
	}
	status, err := d.Status(ctx)
	if err != nil {
		return nil, err
	}
	findings := append([]Finding{{"schema", OK, "Every migration is applied."}}, status.Findings()...)
	if d.Stripe == nil {
		return append(findings, Finding{"key", Warn, "There is no Stripe key, so it and the endpoint were not checked."}), nil
	}
	stored, err := d.newestPayload(ctx)
	if err != nil {
		return nil, err
	}
	return append(findings, d.Stripe.Diagnose(ctx, stored, endpoint)...), nil
}

func (d *Desk) newestPayload(ctx context.Context) (EventDetail, error) {
	events, err := d.Events(ctx, EventFilter{})
	for _, e := range events {
		if detail, err := d.Event(ctx, e.ID); err != nil || detail.Payload != nil {
			return detail, err
		}
	}
	return EventDetail{}, err
}

// late is when pending work deserves a look. The alerts in the docs agree.
const late = Age(15 * time.Minute)

// Findings judges the workers, the queue and the jobs.
func (s Status) Findings() []Finding {
	findings := []Finding{s.workers(), s.queue()}
	if s.Parked > 0 {
		findings = append(findings, Findingf("parked", Warn, "%s parked for a person to replay or dismiss.", human.Count(s.Parked, "item")))
	}
	for _, job := range s.Jobs {
		if job.Error != "" {
			findings = append(findings, Findingf("jobs", Warn, "The last run of %s failed: %s", job.Key, job.Error))
		}
	}
	return findings
}

func (s Status) workers() Finding {
	switch {
	case s.Workers > 0:
		return Findingf("workers", OK, "%s alive.", human.Count(s.Workers, "worker"))
	case s.Overdue > 0:
		return Findingf("workers", Fail, "No worker is alive, and work has been due for %s. The app must call Run.", s.Overdue)
	}
	return Finding{"workers", Warn, "No worker is alive. Retries, the outbox and catch-up wait until the app calls Run."}
}

func (s Status) queue() Finding {
	if s.Pending == 0 {
		return Finding{"queue", OK, "Nothing is pending."}
	}
	level, oldest := OK, max(s.OldestPending, s.OldestMessage)
	if oldest > late {
		level = Warn
	}
	return Findingf("queue", level, "%s pending, the oldest for %s.", human.Count(s.Pending, "item"), oldest)
}
