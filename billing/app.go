package billing

import (
	"context"
	"time"
)

// appNote is what a running app leaves for itself and for operators' tools.
type appNote struct {
	scope
	Since        time.Time `json:"since,omitzero"`
	Entitlements bool      `json:"entitlements"`
	CaughtUp     time.Time `json:"caught_up,omitzero"`
}

func (o *Operator[Tx]) loadAppNote(ctx context.Context) (record[appNote], error) {
	return load[appNote](ctx, o.store, kindNote, "app")
}

// app describes the app: from its Config if this is the app, else from its note.
func (o *Operator[Tx]) app(ctx context.Context) (appNote, error) {
	own := appNote{scope: o.scope, Since: o.cfg.Since, Entitlements: !o.cfg.SkipEntitlements}
	note, err := o.loadAppNote(ctx)
	if o.cfg.Account == nil && note.exists() {
		return note.value, err
	}
	own.CaughtUp = note.value.CaughtUp
	return own, err
}
