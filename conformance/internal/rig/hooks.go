package rig

import (
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tillproof/tillproof/internal/pgproxy"
	"github.com/tillproof/tillproof/stripesim"
)

var (
	sqlComment = regexp.MustCompile(`(?s)/\*.*?\*/|--[^\n]*`)
	// Drivers that paste values into SQL would otherwise never send one statement twice.
	sqlValue = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"[^"]*\d[^"]*"|\w*\d\w*`)
	sqlList  = regexp.MustCompile(`\$?\?(\s*,\s*\$?\?)+`)
	sqlEnd   = regexp.MustCompile(`(?i)^(commit|end|rollback);?$`)
	stripeID = regexp.MustCompile(`[a-z_]+_[A-Za-z0-9]{14,}|[0-9a-f-]{36}`)
)

// A statement is SQL as it is shown, and as it is recognised with other values in it.
type statement struct{ text, key string }

func parseStatement(sql string) statement {
	text := strings.Join(strings.Fields(sqlComment.ReplaceAllString(sql, " ")), " ")
	return statement{clip(text, 400), sqlList.ReplaceAllString(sqlValue.ReplaceAllString(text, "?"), "?")}
}

// A session is one database connection of the app.
type session struct {
	op         *op
	owners     []*Trial // whom the open transaction has mentioned
	last       statement
	statements map[string]statement
}

func (s *session) statement(sql string) statement {
	st, ok := s.statements[sql]
	if !ok {
		if st = parseStatement(sql); len(s.statements) < 200 && len(sql) < 8<<10 {
			s.statements[sql] = st
		}
	}
	return st
}

func (r *Rig) databaseHooks(in *instance) pgproxy.Hooks {
	var sessions sync.Map // by backend pid; each is used by one connection at a time
	load := func(pid uint32) *session {
		s, ok := sessions.Load(pid)
		if !ok {
			s = &session{statements: map[string]statement{}}
			sessions.Store(pid, s)
		}
		return s.(*session)
	}
	fault := func(f Fault) pgproxy.Fault {
		switch f {
		case Cut, Kill:
			return pgproxy.Cut
		case Raise:
			return pgproxy.Raise
		}
		return pgproxy.NoFault
	}
	return pgproxy.Hooks{
		Before: func(trip *pgproxy.Trip) pgproxy.Fault {
			s, sql := load(trip.PID), strings.Join(trip.SQL, "; ")
			st := s.statement(sql)
			if s.op = nil; strings.Trim(st.key, "; ") == "" {
				return pgproxy.NoFault // a ping
			}
			if !trip.InTx {
				s.owners = nil
			}
			if sqlEnd.MatchString(st.key) {
				st = statement{st.text + ", after " + s.last.text, st.key + " " + s.last.key}
			}
			s.last, s.op = st, &op{statement: st, in: in, pid: trip.PID, owners: s.owners}
			return fault(r.begin(s.op, append([][]byte{[]byte(sql)}, trip.Params...)))
		},
		After: func(trip *pgproxy.Trip) pgproxy.Fault {
			s := load(trip.PID)
			if s.op == nil {
				return pgproxy.NoFault
			}
			o := s.op
			o.inTx, o.committed, o.lost = trip.StillInTx, trip.Committed, trip.Lost
			f := r.end(o, trip.Rows, trip.Err)
			s.owners = o.owners
			return fault(f)
		},
		Closed: func(pid uint32) { sessions.Delete(pid) },
	}
}

func (r *Rig) stripeHooks(in *instance) stripesim.Hooks {
	var calls sync.Map
	fault := func(f Fault) stripesim.Fault {
		switch f {
		case Cut, Kill, Hang:
			return stripesim.Dropped
		case RateLimit:
			return stripesim.RateLimited
		case ServerError:
			return stripesim.ServerError
		}
		return stripesim.NoFault
	}
	return stripesim.Hooks{
		Before: func(c *stripesim.Call) stripesim.Fault {
			line := c.Method + " " + c.Path
			o := &op{statement: statement{line, stripeID.ReplaceAllString(line, "*")}, in: in, call: c}
			for _, pattern := range r.Config.Remote {
				if ok, _ := path.Match(pattern, line); ok {
					o.remote, o.key = pattern, pattern
				}
			}
			f := r.begin(o, [][]byte{[]byte(c.Path), []byte(c.Query), c.Body})
			if fault(f) == stripesim.NoFault {
				calls.Store(c, o)
			}
			return fault(f)
		},
		After: func(c *stripesim.Call) stripesim.Fault {
			o, ok := calls.LoadAndDelete(c)
			if !ok {
				return stripesim.NoFault
			}
			r.sawCall(o.(*op))
			var reply [][]byte
			if len(o.(*op).owners) == 0 && !strings.Contains(string(c.Reply[:min(len(c.Reply), 40)]), `"list"`) {
				reply = [][]byte{c.Reply}
			}
			return fault(r.end(o.(*op), reply, statusText(c.Status)))
		},
	}
}

// sawCall keeps what a Stripe call means for its trial: an effect, a new object, or a gap in the simulator.
func (r *Rig) sawCall(o *op) {
	c := o.call
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.HasPrefix(c.Path, "/v") {
		r.stripeCalls++
	}
	if c.Unknown {
		if len(o.owners) == 0 {
			r.gap = o.key
		}
		for _, t := range o.owners {
			t.gap = o.key
		}
	}
	if !c.Executed || c.Method != http.MethodPost {
		return
	}
	for _, t := range o.owners {
		if o.remote != "" {
			t.effects[o.remote]++
			t.keys = append(t.keys, c.IdempotencyKey)
		}
	}
	maker := r.actor
	if len(o.owners) > 0 {
		maker = o.owners[0]
	}
	if maker != nil && (c.Path == "/v1/customers" || c.Path == "/v1/checkout/sessions") {
		var made struct{ ID string }
		if json.Unmarshal(c.Reply, &made) == nil {
			maker.made = append(maker.made, made.ID)
			r.own(maker, made.ID)
		}
	}
}
