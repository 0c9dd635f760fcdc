package stripesim

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
)

// An object is a Stripe resource. Objects change in place under Sim.mu and are rendered outside
// it from a snapshot, which is a shallow copy. So a change replaces a map or a slice, or appends
// to it, and render takes nothing but the id from another live object.
type object interface {
	head() *base
	kind() *kind
	// field is the value that list filters and searches compare.
	field(name string) string
	render(v version) fields
}

// A kind is a type of resource.
type kind struct {
	name, prefix string
	indexed      []string // fields that lists can start from; "metadata" stands for each value
	shared       bool     // visible in every scope
}

// A scope is the account and mode that an object lives in.
type scope struct {
	account string // a connected account; empty for our own
	live    bool
}

// base is what all objects have.
type base struct {
	id       string
	seq      int64 // order of creation
	created  int64
	peak     int64 // the latest created of any object up to this one
	customer string
	metadata map[string]string
	timeline *timeline
	scope
}

func (b *base) head() *base { return b }

func (b *base) field(name string) string {
	if name == "customer" {
		return b.customer
	}
	return ""
}

type indexKey struct {
	kind         *kind
	field, value string // both empty for all of the kind
}

type store struct {
	random    *rand.Rand
	seq, peak int64
	objects   map[string]object
	indexes   map[indexKey][]object // each in order of creation
}

func newStore(seed uint64) store {
	return store{
		random:  rand.New(rand.NewPCG(seed, seed)),
		objects: map[string]object{},
		indexes: map[indexKey][]object{},
	}
}

func (s *store) newID(prefix string) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var tail [24]byte
	for i := range tail {
		tail[i] = alphabet[s.random.IntN(len(alphabet))]
	}
	return prefix + string(tail[:])
}

// child starts an object that shares its parent's customer, timeline and scope.
func (s *Sim) child(parent *base, k *kind, metadata map[string]string) base {
	prefix := k.prefix
	if k == sessionKind {
		prefix += choose(parent.live, "live_", "test_")
	}
	created := s.clock(parent.timeline)
	s.seq++
	s.peak = max(s.peak, created)
	return base{
		id: s.newID(prefix), seq: s.seq, created: created, peak: s.peak,
		customer: parent.customer, metadata: metadata, timeline: parent.timeline, scope: parent.scope,
	}
}

// stranger is the parent of an object that has no customer.
func stranger(in scope) *base { return &base{scope: in, timeline: &timeline{}} }

// put stores an object, and must be called again when an indexed field changes. Entries for old
// values stay behind, so whoever reads an index compares the field again.
func (s *store) put(o object) {
	k := o.kind()
	s.objects[o.head().id] = o
	s.index(indexKey{kind: k}, o)
	for _, name := range k.indexed {
		if name == "metadata" {
			for _, value := range o.head().metadata {
				s.index(keyOf(k, name, value), o)
			}
		} else if value := o.field(name); value != "" {
			s.index(keyOf(k, name, value), o)
		}
	}
}

// remove forgets an object whose indexed fields have never changed.
func (s *store) remove(o object) {
	k := o.kind()
	delete(s.objects, o.head().id)
	keys := []indexKey{{kind: k}}
	for _, name := range k.indexed {
		keys = append(keys, keyOf(k, name, o.field(name)))
	}
	for _, key := range keys {
		s.indexes[key] = slices.DeleteFunc(s.indexes[key], func(other object) bool { return other == o })
	}
}

func keyOf(k *kind, field, value string) indexKey {
	if field == "email" || field == "metadata" { // Search ignores case.
		value = strings.ToLower(value)
	}
	return indexKey{k, field, value}
}

func (s *store) index(key indexKey, o object) {
	list := s.indexes[key]
	if n := len(list); n == 0 || list[n-1].head().seq < o.head().seq {
		s.indexes[key] = append(list, o)
	} else if i, found := position(list, o.head().seq); !found {
		s.indexes[key] = slices.Insert(list, i, o)
	}
}

func position(list []object, seq int64) (int, bool) {
	return slices.BinarySearchFunc(list, seq, func(o object, seq int64) int { return cmp.Compare(o.head().seq, seq) })
}

// having returns the objects in scope whose indexed field has that value, oldest first.
func having[T object](s *Sim, in scope, field, value string) []T {
	var zero T
	var found []T
	for _, o := range s.indexes[keyOf(zero.kind(), field, value)] {
		if visible(o, in) && o.field(field) == value {
			found = append(found, o.(T))
		}
	}
	return found
}

func visible(o object, in scope) bool { return o.kind().shared || o.head().scope == in }

// deleted objects answer a retrieval with a stub, and nothing else.
func deleted(o object) bool {
	c, ok := o.(*customer)
	return ok && c.deleted
}

// need looks an object up in any scope.
func need[T object](s *Sim, id string) (T, error) {
	o, ok := s.objects[id].(T)
	if !ok || deleted(o) {
		return o, noSuch(o.kind(), id, "id")
	}
	return o, nil
}

// snapshot copies an object so that it can be rendered later, without the lock.
func snapshot[T object](o T) T {
	live := reflect.ValueOf(o).Elem()
	copied := reflect.New(live.Type())
	copied.Elem().Set(live)
	if d, ok := copied.Interface().(interface{ detach() }); ok {
		d.detach()
	}
	return copied.Interface().(T)
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
