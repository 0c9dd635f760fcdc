package billing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/store"
)

// ImportOptions are the options of [Operator.Import].
type ImportOptions struct {
	// Before is the cutover, and must be the app's [Config.Since]. That is its
	// default, once the app has run.
	Before time.Time

	// DryRun reports, and writes nothing.
	DryRun bool

	// ReversalsIgnored says that the earlier handler took nothing back for refunds
	// and disputes, so that those already made are applied now. By default it is
	// taken to have followed [Config.Policy] up to the cutover.
	ReversalsIgnored bool

	// NotGranted names payments from before the cutover that the earlier handler
	// missed. They are granted now, unless that has been done here already.
	NotGranted []string

	// Progress, if set, gets the report so far after each page.
	Progress func(ImportReport)
}

// An ImportReport is the result of [Operator.Import].
type ImportReport struct {
	Before    time.Time `json:"before"`
	Resumed   bool      `json:"resumed"`   // the counts leave out what an interrupted run did
	Imported  int       `json:"imported"`  // payments now recorded as granted
	InFlight  int       `json:"in_flight"` // payments begun before the cutover, left to be granted here
	Known     int       `json:"known"`     // payments that had a record already
	Customers int       `json:"customers"` // customers whose subscriptions were noted for audit
	Queued    int       `json:"queued"`    // payments with news that the app will now apply
	Reads     int       `json:"reads"`

	// Undelivered lists payments recorded as granted although some endpoint has
	// not acknowledged their event. Look each up in your own records, and name in
	// [ImportOptions.NotGranted] those that were missed.
	Undelivered []string `json:"undelivered"`
}

// Import records the payments from before the cutover as already granted, so that
// a resent event grants nothing and a later refund takes back its share.
//
// It records how much of each was paid, refunded and disputed at the cutover.
// When that share next changes, [Config.Payment] runs and [Payment.Grant] returns
// the difference, valued at the price list of that day.
//
// An import that is interrupted goes on from its last page when called again. A
// second import is harmless.
func (o *Operator[Tx]) Import(ctx context.Context, opts ImportOptions) (ImportReport, error) {
	im := &importer[Tx]{Operator: o, opts: opts, reader: o.stripe.scanner(0), report: ImportReport{Undelivered: []string{}}}
	var err error
	if opts.DryRun {
		im.write = func(context.Context, func(context.Context, Tx) error) error { return nil }
		err = im.run(ctx)
	} else {
		err = o.runtime.Exclusive(ctx, "import", func(ctx context.Context, w *tillproof.Work[Tx]) error {
			im.write = w.Checkpoint
			return im.run(ctx)
		})
	}
	im.report.Reads = im.reader.reads
	return im.report, err
}

// importNote is where an import has got to.
type importNote struct {
	Before   time.Time `json:"before"`
	List     int       `json:"list"`
	Cursor   string    `json:"cursor,omitzero"`
	Finished bool      `json:"finished"` // by this run or an earlier one
	// Undelivered is kept because Stripe's retry may be acknowledged before the import goes on.
	Undelivered []string `json:"undelivered,omitempty"`
}

type importer[Tx any] struct {
	*Operator[Tx]
	opts   ImportOptions
	reader *reader
	write  func(context.Context, func(context.Context, Tx) error) error
	report ImportReport

	note        importNote
	cutover     *cutover
	now, then   reversals
	undelivered map[string]bool
}

func (im *importer[Tx]) run(ctx context.Context) (err error) {
	if err := im.begin(ctx); err != nil {
		return err
	}
	r := im.reader
	r.onPage = func() error {
		if im.report.Reads = r.reads; im.opts.Progress != nil {
			im.opts.Progress(im.report)
		}
		return im.saveNote(ctx)
	}
	im.cutover = newCutover(im.note.Before)
	if im.now, err = r.allReversals(ctx); err != nil {
		return err
	}
	if err := im.cutover.refresh(ctx, r); err != nil {
		return err
	}
	if !im.opts.ReversalsIgnored {
		im.then = im.cutover.rewind(im.now)
	}
	if err := im.findUndelivered(ctx); err != nil {
		return err
	}

	// Open sessions come first, so that none completes unseen between two lists.
	lists := []struct {
		each   func(context.Context, string, url.Values, func([]listed, string) error) error
		status string
	}{{r.eachSessionPage, "open"}, {r.eachSessionPage, "complete"}, {r.eachInvoicePage, "paid"}}
	for ; im.note.List < len(lists); im.note.List, im.note.Cursor = im.note.List+1, "" {
		list := lists[im.note.List]
		filter := url.Values{"created[lt]": {stamp(im.note.Before)}}
		if im.note.Cursor != "" {
			filter.Set("starting_after", im.note.Cursor)
		}
		err := list.each(ctx, list.status, filter, func(page []listed, cursor string) error {
			// A delayed payment may have succeeded since the events were last read.
			if list.status == "complete" && len(page) > 0 {
				if err := im.cutover.refresh(ctx, r); err != nil {
					return err
				}
			}
			if err := im.payments(ctx, page); err != nil {
				return err
			}
			im.note.Cursor = cursor
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := im.customers(ctx); err != nil {
		return err
	}
	if err := im.release(ctx); err != nil {
		return err
	}
	im.note = importNote{Before: im.note.Before, Finished: true}
	return im.saveNote(ctx)
}

// begin settles on the cutover, and finds where to go on from.
func (im *importer[Tx]) begin(ctx context.Context) error {
	app, err := im.app(ctx)
	if err != nil {
		return err
	}
	note, err := load[importNote](ctx, im.store, kindNote, "import")
	if err != nil {
		return err
	}
	before := im.opts.Before.Truncate(time.Second)
	if before.IsZero() {
		before = app.Since
	}
	if before.IsZero() {
		before = note.value.Before
	}
	date := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch {
	case before.IsZero():
		return errors.New("billing: import needs the time of the cutover, since the app has not run on this database yet")
	case before.After(time.Now()) && !im.opts.DryRun:
		return fmt.Errorf("billing: the cutover %s is still to come; until then only a dry run is possible", date(before))
	case !app.Since.IsZero() && !before.Equal(app.Since):
		return fmt.Errorf("billing: the cutover %s is not the app's Config.Since, %s", date(before), date(app.Since))
	case note.exists() && !before.Equal(note.value.Before):
		return fmt.Errorf("billing: the cutover %s is not that of the earlier import, %s", date(before), date(note.value.Before))
	}
	im.note = note.value
	im.note.Before = before.UTC()
	im.report.Before, im.report.Resumed = im.note.Before, im.note.List > 0 || im.note.Cursor != ""
	return nil
}

// findUndelivered notes whose events were not acknowledged, before any is recorded as granted.
func (im *importer[Tx]) findUndelivered(ctx context.Context) (err error) {
	if im.undelivered, err = im.cutover.undelivered(ctx, im.reader); err != nil {
		return err
	}
	earlier, err := loadAll[paymentState](ctx, im.store, kindPayment, im.note.Undelivered)
	if err != nil {
		return err
	}
	for _, key := range im.note.Undelivered {
		im.undelivered[key] = true
		im.doubt(key, earlier[key].value)
	}
	im.note.Undelivered = slices.Sorted(maps.Keys(im.undelivered))
	return im.saveNote(ctx)
}

// doubt reports a payment that is recorded as granted although its event was not acknowledged.
func (im *importer[Tx]) doubt(key string, state paymentState) {
	if state.Imported != nil && im.undelivered[key] && !slices.Contains(im.opts.NotGranted, key) && !slices.Contains(im.report.Undelivered, key) {
		im.report.Undelivered = append(im.report.Undelivered, key)
	}
}

func (im *importer[Tx]) saveNote(ctx context.Context) error {
	return im.write(ctx, func(ctx context.Context, tx Tx) error {
		return im.store.Put(ctx, tx, record[importNote]{key: "import", value: im.note}.encode(kindNote))
	})
}

// payments records one page. All that it does may be done again after a crash.
func (im *importer[Tx]) payments(ctx context.Context, page []listed) error {
	page = slices.DeleteFunc(page, func(p listed) bool { return !p.time.Before(im.note.Before) })
	keys := make([]string, len(page))
	for i, p := range page {
		keys[i] = p.key
	}
	known, err := loadAll[paymentState](ctx, im.store, kindPayment, keys)
	if err != nil {
		return err
	}
	var (
		records  []store.Record
		subjects []tillproof.Subject
		signals  []tillproof.Signal
	)
	for _, p := range page {
		r, ok := known[p.key]
		switch then := im.then.money(p); {
		case ok:
			im.report.Known++
		case im.cutover.paid(p) && !slices.Contains(im.opts.NotGranted, p.key):
			r.value = paymentState{money: then, Imported: &then}
			im.report.Imported++
		default:
			r.value = paymentState{InFlight: true}
			im.report.InFlight++
		}
		if !ok {
			r.key, r.customer = p.key, p.customer
			records = append(records, r.encode(kindPayment))
		}
		im.doubt(p.key, r.value)
		s := signal(kindPayment, p.key, tillproof.Background)
		subjects = append(subjects, s.Subject)
		if p.paid && r.value.behind(im.now.money(p)) {
			signals = append(signals, s)
		}
	}
	im.report.Queued += len(signals)
	if im.opts.DryRun || len(page) == 0 {
		return nil
	}
	if err := im.putNew(ctx, records); err != nil {
		return err
	}
	if err := im.runtime.Signal(ctx, signals...); err != nil {
		return err
	}
	return im.runtime.Wake(ctx, subjects...) // those parked for want of this import
}

// customers notes the subscriptions that the earlier handler knew of, so that an
// audit has something to compare. Whoever may have changed since is left out, and
// so shows in an audit unless the app has read them. Subscribers are queued, since
// only the app knows their accounts, and an account's customers are joined by that.
func (im *importer[Tx]) customers(ctx context.Context) error {
	if im.note.Finished || time.Since(im.note.Before) > eventWindow {
		return nil
	}
	all, err := im.reader.allSubscriptions(ctx)
	if err != nil {
		return err
	}
	if err := im.cutover.refresh(ctx, im.reader); err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(all)), 1000) {
		var (
			records []store.Record
			signals []tillproof.Signal
		)
		for _, id := range ids {
			if len(ongoing(all[id])) > 0 {
				signals = append(signals, signal(kindCustomer, id, tillproof.Background))
			}
			if im.cutover.untouched(id, all[id]) {
				state := customerState{Subscriptions: all[id]}
				records = append(records, record[customerState]{key: id, customer: id, value: state}.encode(kindCustomer))
			}
		}
		if err := im.putNew(ctx, records); err != nil {
			return err
		}
		if im.report.Customers += len(records); !im.opts.DryRun {
			if err := im.runtime.Signal(ctx, signals...); err != nil {
				return err
			}
		}
	}
	return nil
}

// release corrects the payments that an earlier import took for granted.
func (im *importer[Tx]) release(ctx context.Context) error {
	for _, key := range im.opts.NotGranted {
		r, err := load[paymentState](ctx, im.store, kindPayment, key)
		switch {
		case err != nil || im.opts.DryRun:
			return err
		case !r.exists():
			return fmt.Errorf("billing: %s is not a payment from before the cutover", key)
		case r.value.Imported == nil:
			continue
		case r.value.Applied:
			return fmt.Errorf("billing: a refund or dispute of %s has been applied as if it had been granted; settle it by hand", key)
		}
		r.value = paymentState{InFlight: true}
		if err := im.write(ctx, func(ctx context.Context, tx Tx) error { return im.store.Put(ctx, tx, r.encode(kindPayment)) }); err != nil {
			return err
		}
		if err := im.runtime.Signal(ctx, signal(kindPayment, key, tillproof.Background)); err != nil {
			return err
		}
		im.report.Queued++
	}
	return nil
}

func (im *importer[Tx]) putNew(ctx context.Context, records []store.Record) error {
	return im.write(ctx, func(ctx context.Context, tx Tx) error {
		_, err := im.store.PutNew(ctx, tx, records...)
		return err
	})
}
