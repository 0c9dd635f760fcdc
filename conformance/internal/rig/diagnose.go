package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/internal/app"
)

// realStripe is how the SDKs complain when they have gone looking for Stripe itself.
var realStripe = regexp.MustCompile(`(?i)api\.stripe\.com|Invalid API Key provided|connection to Stripe|(Stripe|API)ConnectionError|communicat\w+ with Stripe|connect to Stripe`)

// Diagnose explains a baseline that did not pass by a mistake in the set-up, if the traffic shows one.
// Such a mistake must not look like a billing bug.
func (r *Rig) Diagnose(anyRight bool) error {
	r.mu.Lock()
	answers, calls, trips := maps.Clone(r.answers), r.stripeCalls, r.ownTrips
	r.mu.Unlock()
	statuses := slices.Sorted(maps.Keys(answers))
	only := func(allowed ...int) bool { return len(statuses) > 0 && len(without(statuses, allowed)) == 0 }
	said := strings.Join(slices.Collect(maps.Values(answers)), "\n") + r.output()
	webhook := "POST " + r.Config.App.Webhook

	var cause string
	switch {
	case calls == 0 && realStripe.MatchString(said):
		cause = "the app never reaches the simulator: its Stripe client still goes to Stripe itself. Point it at STRIPE_API_BASE; `tillproof init` prints the lines"
	case anyRight:
		return nil
	case only(http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented):
		cause = fmt.Sprintf("%s answers %d: app.webhook is not the path of the app's Stripe endpoint", webhook, statuses[0])
	case len(statuses) > 0 && statuses[0]/100 == 3 && statuses[len(statuses)-1]/100 == 3:
		cause = fmt.Sprintf("%s answers %d, a redirect, which Stripe does not follow: set app.webhook to the final path (mind a trailing slash), and keep login and HTTPS redirects off it", webhook, statuses[0])
	case only(0):
		cause = webhook + " gets no answer: the app hangs or drops the connection on every delivery"
	case trips == 0 && calls == 0 && len(statuses) > 0 && !slices.ContainsFunc(statuses, func(s int) bool { return s/100 == 2 }):
		cause = fmt.Sprintf("%s answers %d to every event before touching the database: most likely the app uses another signing secret. It must read STRIPE_WEBHOOK_SECRET and verify the raw body, with no CSRF or login check in the way, and take events of stripe.api_version (%s)",
			webhook, statuses[len(statuses)-1], r.sim.APIVersion())
	case trips == 0 && r.Bypassed() && len(statuses) > 0 && !r.neverAccepted(SessionCompleted):
		cause = "the app bypasses the database proxy: nothing that it did came through DATABASE_URL, so it writes where the observers do not look. Make it connect to DATABASE_URL, or map that in app.env"
	case calls == 0 && len(statuses) > 0 && r.neverAccepted(SessionCompleted) && statuses[len(statuses)-1] >= http.StatusInternalServerError:
		cause = "the app fails on an ordinary purchase and never reaches the simulator. If it calls Stripe, point its client at STRIPE_API_BASE; `tillproof init` prints the lines"
	default:
		return nil
	}
	if len(statuses) > 0 {
		if last := statuses[len(statuses)-1]; last/100 != 2 && strings.TrimSpace(answers[last]) != "" {
			cause += fmt.Sprintf("\nThe app answered %d: %s", last, clip(strings.Join(strings.Fields(answers[last]), " "), 300))
		}
	}
	if !r.Managed() {
		return errors.New(cause)
	}
	return app.WithOutput(errors.New(cause), r.output())
}

func (r *Rig) neverAccepted(eventType string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	accepted, sent := r.accepted[eventType]
	return sent && !accepted
}

// Bypassed reports whether the app has sent nothing through the proxy since it started.
func (r *Rig) Bypassed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trips == 0
}

// maxLease is the longest that a time in the future is taken for a lease or a backoff, and not for a billing date.
const maxLease = time.Hour

// Deferred looks for a reason to think that an overdue trial is only waiting for the app's own clock.
// It returns how far ahead the rows that mention the trial point, and whether the app still refuses a delivery.
func (t *Trial) Deferred() (wait time.Duration, refusing bool) {
	r := t.r
	r.mu.Lock()
	// The first ids are the account's own, whose rows hold logins and trials too.
	ids := strings.Join(t.ids[min(2, len(t.ids)):], "|")
	r.mu.Unlock()
	refusing = t.owed()

	ctx, cancel := context.WithTimeout(r.ctx, 5*time.Second)
	defer cancel()
	rows, _ := r.db.Query(ctx, `
		select format('select max(%I)::timestamptz - now() from %I.%I t where %1$I between now() and now() + $1::interval and t::text ~ $2',
			column_name, table_schema, table_name)
		from information_schema.columns join information_schema.tables using (table_schema, table_name)
		where data_type like 'timestamp%' and table_type = 'BASE TABLE'
			and table_schema not in ('pg_catalog', 'information_schema')
			and column_name ~* 'lease|lock|claim|next|retry|run|due|visible|available|sched|until|expire'`)
	queries, _ := pgx.CollectRows(rows, pgx.RowTo[string]) // this is a hint: with an error there is none
	for _, query := range queries {
		var ahead *time.Duration
		if r.db.QueryRow(ctx, query, maxLease, ids).Scan(&ahead) == nil && ahead != nil {
			wait = max(wait, *ahead)
		}
	}
	return wait, refusing
}
