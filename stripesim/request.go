package stripesim

import (
	"net/http"
	"slices"
	"strings"
)

// A handler runs under the lock and returns an object, a page or fields. It reports a mistake
// through request.fail, and changes nothing unless request.ok.
type handler func(*request) any

// A request is one API call being executed.
type request struct {
	*Sim
	params
	scope
	url     string
	ids     []string // from the path
	version version
	seen    []*timeline // of the buyers that the call has looked at
}

func (r *request) run(route *route, form string, by *cause) reply {
	var failure *apiError
	root, err := parseForm(form)
	r.params = params{node: root, err: &failure}
	r.fail(err)
	for _, name := range r.params.keys() {
		// Some SDKs send an empty list as an empty value, which asks for nothing.
		if name != "expand" && !slices.Contains(route.params, name) && r.has(name) {
			r.fail(unsupported(name))
		}
	}
	paths := r.expansions(slices.Contains(route.params, "limit"))
	if !r.ok() {
		return refused(failure, true)
	}
	result := r.execute(route.handle, by)
	if !r.ok() {
		return refused(failure, strings.HasPrefix(failure.Code, "parameter_"))
	}

	f := r.show(result)
	for _, path := range paths {
		// A write has happened by now, so it must not be reported as failed.
		if !r.expand(f, path) && route.method == http.MethodGet {
			return invalid("expand", "This property cannot be expanded (%s).", strings.Join(path, ".")).reply()
		}
	}
	return reply{status: http.StatusOK, body: encode(f, "")}
}

func refused(e *apiError, beforeExecution bool) reply {
	answer := e.reply()
	answer.unknown, answer.unsaved = e.unknown, beforeExecution
	return answer
}

// execute runs the handler and returns snapshots of its result.
func (r *request) execute(handle handler, by *cause) any {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cause = by
	defer func() { r.cause = nil }()

	result := handle(r)
	for _, t := range r.seen {
		t.readAt = r.now()
	}
	if !r.ok() {
		return nil
	}
	switch result := result.(type) {
	case object:
		return r.read(result)
	case *page:
		for i, o := range result.objects {
			result.objects[i] = r.read(o)
		}
	}
	return result
}

// read hands an object to the app. The lock is held.
func (r *request) read(o object) object {
	o.head().timeline.readAt = r.now()
	return snapshot(o)
}

func (r *request) show(result any) fields {
	switch result := result.(type) {
	case *page:
		return r.showPage(result)
	case object:
		if deleted(result) {
			return tombstone(result)
		}
		return result.render(r.version)
	}
	return result.(fields)
}

func tombstone(o object) fields {
	return fields{"id": o.head().id, "object": o.kind().name, "deleted": true}
}

// lookup finds an object that the caller may see, or fails the request and returns nil.
func lookup[T object](r *request, id, param string) T {
	o, ok := r.objects[id].(T)
	if !ok || !visible(o, r.scope) || deleted(o) {
		var none T
		r.fail(noSuch(none.kind(), id, param))
		return none
	}
	r.seen = append(r.seen, o.head().timeline)
	return o
}

// target is the object that the path names.
func target[T object](r *request) T { return lookup[T](r, r.ids[0], "id") }

// named is the object that a parameter names; nil if the parameter is absent.
func named[T object](r *request, p params, key string) T {
	if !p.has(key) {
		var none T
		return none
	}
	return lookup[T](r, p.str(key), p.path(key))
}

// on makes a handler of a function on the object that the path names.
func on[T object](f func(*request, T) any) handler {
	return func(r *request) any {
		if o := target[T](r); r.ok() {
			return f(r, o)
		}
		return nil
	}
}

func get[T object](r *request) any { return target[T](r) }

// setMetadata handles an update that can change nothing but metadata. eventType may be empty.
func setMetadata[T object](eventType string) handler {
	return on(func(r *request, o T) any {
		metadata := r.metadata(o.head().metadata)
		switch {
		case !r.ok():
		case eventType == "":
			o.head().metadata = metadata
			r.put(o)
		default:
			r.update(o, eventType, func() { o.head().metadata = metadata })
		}
		return o
	})
}

// buyer is the parent for an object made for the customer parameter, which may be absent.
func (r *request) buyer() *base {
	if c := named[*customer](r, r.params, "customer"); c != nil {
		return &c.base
	}
	return stranger(r.scope)
}

// claimID gives a new object the id that the caller chose, if it chose one.
func (r *request) claimID(o object) {
	if id := r.str("id"); id != "" {
		if o.head().id = id; r.objects[id] != nil {
			r.fail(invalid("id", "A %s with that id already exists.", o.kind().name).coded("resource_already_exists"))
		}
	}
}
