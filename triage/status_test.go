package triage_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/triage"
)

func TestStatusAndItsFindings(t *testing.T) {
	s := newShop(t)
	levels := func() []string {
		return each(must(s.Desk.Status(t.Context())).Findings(), func(f triage.Finding) string { return f.Check + " " + string(f.Level) })
	}
	equal(t, "empty", levels(), []string{"workers warn", "queue ok"})

	s.Exec(`insert into tillproof.work (kind, key, parked, since, error) values
		('payment', 'cs_1', false, now() - interval '3h', null), ('payment', 'cs_2', true, now() - interval '9h', 'no'),
		('message:mail', 'm', false, now() - interval '5h', null), ('job', 'catch-up', false, now() - interval '9h', 'refused')`)
	status := must(s.Desk.Status(t.Context()))
	equal(t, "figures", []any{status.Pending, status.Parked, status.OldestPending.String(), status.OldestMessage.String()}, []any{2, 1, "3 h", "5 h"})
	equal(t, "queues", each(status.Queues, func(q triage.Queue) []any { return []any{q.Kind, q.Pending, q.Parked, q.Oldest.String()} }),
		[][]any{{"message:mail", 1, 0, "5 h"}, {"payment", 1, 1, "3 h"}})
	equal(t, "no worker", levels(), []string{"workers fail", "queue warn", "parked warn", "jobs warn"})

	s.Must(postgres.New(s.Pool).Heartbeat(t.Context(), "w", time.Hour))
	equal(t, "a worker", levels()[0], "workers ok")
}

func TestHistoryShowsABacklogWithOrWithoutAWorker(t *testing.T) {
	s := newShop(t)
	s.Exec(`insert into tillproof.work (kind, key, since) values ('payment', 'cs_1', now() - interval '5h'), ('payment', 'cs_2', now() - interval '2h')`)
	s.Exec(`insert into tillproof.samples values (now() - interval '9 days', 99, '1s')`)
	history := func() []triage.Sample { return must(s.Desk.History(t.Context(), time.Hour, 10)) }
	pending := func(s triage.Sample) int { return s.Pending }
	watched := func(s triage.Sample) bool { return s.Watched }

	// The ends are trimmed, since the hour may turn during the test.
	samples := history()
	equal(t, "unwatched", each(samples, pending)[slices.Index(each(samples, pending), 1)-2:][:7], []int{0, 0, 1, 1, 1, 2, 2})
	equal(t, "age", samples[9].Oldest.String(), "5 h")
	equal(t, "watched", slices.ContainsFunc(samples, watched), false)

	for range 2 {
		s.Must(postgres.New(s.Pool).Heartbeat(t.Context(), "w", time.Hour))
	}
	s.Exec(`delete from tillproof.work`)
	samples = slices.DeleteFunc(history(), func(s triage.Sample) bool { return s.Pending == 0 })
	equal(t, "once the work is done", []any{samples[0].Pending, samples[0].Oldest.String(), samples[0].Watched}, []any{2, "5 h", true})
	equal(t, "a pruned sample", slices.Contains(each(must(s.Desk.History(t.Context(), 24*time.Hour, 12)), pending), 99), false)
}
