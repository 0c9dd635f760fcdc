package stripesim

import (
	"cmp"
	"slices"
	"sort"
)

// A page is part of a list or of a search result.
type page struct {
	objects      []object
	more, search bool
}

func (r *request) limit() int { return int(r.integer("limit", 10, 1, 100)) }

func (r *request) cursor() (id, param string) {
	if r.has("starting_after") && r.has("ending_before") {
		r.fail(invalid("ending_before", "Give either starting_after or ending_before, not both."))
	}
	param = choose(r.has("ending_before"), "ending_before", "starting_after")
	return r.str(param), param
}

// where maps field names to the values that a list must match. Empty values match all.
type where map[string]string

// filters takes the named parameters as filters on the fields of the same names.
func (r *request) filters(names ...string) where {
	w := where{}
	for _, name := range names {
		w[name] = r.str(name)
		if name == "active" && r.has(name) {
			w[name] = choose(r.flag(name, false), "true", "false")
		}
	}
	return w
}

// listBy handles a list that has nothing but plain filters.
func listBy[T object](names ...string) handler {
	return func(r *request) any { return list[T](r, r.filters(names...), nil) }
}

// list pages through objects of one kind, newest first. keep may be nil.
func list[T object](r *request, w where, keep func(T) bool) *page {
	var zero T
	k := zero.kind()
	if id := w["customer"]; id != "" {
		if c, ok := r.objects[id].(*customer); !ok || c.scope != r.scope {
			r.fail(noSuch(customerKind, id, "customer"))
		}
	}
	id, param := r.cursor()
	return r.scan(k, w, r.span("created"), id, param, func(o object) bool {
		for name, value := range w {
			if value != "" && o.field(name) != value {
				return false
			}
		}
		return keep == nil || keep(o.(T))
	})
}

// scan walks the narrowest index that w allows, from a cursor.
func (r *request) scan(k *kind, w where, created span, cursor, param string, keep func(object) bool) *page {
	candidates, narrowed := r.indexes[indexKey{kind: k}], false
	for _, name := range k.indexed {
		if value := w[name]; value != "" {
			if index := r.indexes[keyOf(k, name, value)]; !narrowed || len(index) < len(candidates) {
				candidates, narrowed = index, true
			}
			if o := r.objects[value]; o != nil {
				r.seen = append(r.seen, o.head().timeline)
			}
		}
	}
	if !narrowed && !k.shared {
		r.listedAt = r.now()
	}
	candidates = candidates[sort.Search(len(candidates), func(i int) bool { return candidates[i].head().peak >= created.from }):]

	backwards := param == "ending_before"
	if cursor != "" {
		o := r.objects[cursor]
		if o == nil || o.kind() != k || !visible(o, r.scope) {
			r.fail(noSuch(k, cursor, param))
			return nil
		}
		if backwards {
			i, _ := position(candidates, o.head().seq+1)
			candidates = candidates[i:]
		} else {
			i, _ := position(candidates, o.head().seq)
			candidates = candidates[:i]
		}
	}
	backwards = backwards && cursor != ""

	p, limit := &page{}, r.limit()
	if !r.ok() {
		return nil
	}
	for _, o := range choose(backwards, slices.All(candidates), slices.Backward(candidates)) {
		b := o.head()
		if !visible(o, r.scope) || !created.holds(b.created) || deleted(o) || !keep(o) {
			continue
		}
		if p.more = len(p.objects) == limit; p.more {
			break
		}
		p.objects = append(p.objects, o)
	}
	if backwards {
		slices.Reverse(p.objects)
	}
	return p
}

// listOf pages through the parts of one object, in their own order.
func listOf[T object](r *request, all []T) *page {
	limit := r.limit()
	id, param := r.cursor()
	from, to := 0, min(limit, len(all))
	more := to < len(all)
	if id != "" {
		i := slices.IndexFunc(all, func(o T) bool { return o.head().id == id })
		switch {
		case i < 0:
			var zero T
			r.fail(noSuch(zero.kind(), id, param))
		case param == "ending_before":
			from, to = max(0, i-limit), i
			more = from > 0
		default:
			from, to = i+1, min(i+1+limit, len(all))
			more = to < len(all)
		}
	}
	p := &page{more: more}
	for _, o := range all[from:to] {
		p.objects = append(p.objects, o)
	}
	return p
}

// nothing lists a resource that the simulator never has any of.
func nothing(*request) any { return &page{} }

func (r *request) showPage(p *page) fields {
	f := fields{"object": "list", "url": r.url, "has_more": p.more, "data": renderAll(p.objects, r.version)}
	if p.search {
		f["object"], f["next_page"] = "search_result", nil
		if p.more {
			f["next_page"] = p.objects[len(p.objects)-1].head().id
		}
	}
	return f
}

func bySeq[T object](a, b T) int { return cmp.Compare(a.head().seq, b.head().seq) }
