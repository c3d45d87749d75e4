package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// object is a JSON object: the top of a reply, or a small part of one.
type object = map[string]any

// A handler returns its reply, or nil for "no content".
type handler func(c *call) (object, error)

// routes are keyed like "POST /servers/{id}/actions/poweron".
type routes map[string]handler

// call is one request being carried out, under the simulator's lock.
type call struct {
	*Project
	request *Request
	now     time.Time
	ids     []int64 // from the path
	direct  bool
	created bool // the status is 201, though the method is not POST
	started []*action
}

func (p *Project) newCall(r *Request, direct bool) *call {
	c := &call{Project: p, request: r, now: p.opts.Now(), direct: direct}
	p.finishDue(c.now)
	return c
}

func (c *call) dispatch() (object, error) {
	segments := strings.Split(c.request.Path, "/")
	for i, segment := range segments {
		if id, err := strconv.ParseInt(segment, 10, 64); err == nil {
			c.ids, segments[i] = append(c.ids, id), "{id}"
		}
	}
	pattern := strings.Join(segments, "/")
	if strings.Count(pattern, "{id}") == len(c.ids) {
		if handle, ok := c.routes[c.request.Method+" "+pattern]; ok {
			return handle(c)
		}
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, ok := c.routes[method+" "+pattern]; ok {
				return nil, refuse("method_not_allowed", "method not allowed")
			}
		}
	}
	return nil, refuse("not_found", "no such route")
}

// nothing is the input of a request that takes none.
type nothing struct{}

// takes makes a handler of a function that wants the request's body.
func takes[In any](handle func(*call, In) (object, error)) handler {
	return func(c *call) (object, error) {
		var in In
		if err := decode(c.request.Body, &in); err != nil {
			return nil, err
		}
		return handle(c, in)
	}
}

// on makes a handler of a function that also wants the record that the path names.
func on[T record, In any](t *table[T], handle func(*call, T, In) (object, error)) handler {
	return takes(func(c *call, in In) (object, error) {
		item, err := t.get(c.ids[0])
		if err != nil {
			return nil, err
		}
		return handle(c, item, in)
	})
}

// routeAction serves POST /KINDs/{id}/actions/NAME, which is refused while the record is locked.
func routeAction[T record, In any](r routes, t *table[T], name string, handle func(*call, T, In) (object, error)) {
	r["POST /"+t.kind+"s/{id}/actions/"+name] = on(t, func(c *call, item T, in In) (object, error) {
		if err := item.base().idle(); err != nil {
			return nil, err
		}
		return handle(c, item, in)
	})
}

// routeReads serves a kind's listing and its single records.
func routeReads[T record](r routes, t *table[T], l listing[T]) {
	r["GET /"+t.kind+"s"] = func(c *call) (object, error) { return l.reply(c, t.kind+"s", t.items) }
	r["GET /"+t.kind+"s/{id}"] = on(t, func(c *call, item T, _ nothing) (object, error) {
		return object{t.kind: item.view(c)}, nil
	})
}

// routeDelete serves a DELETE that takes no action. release refuses it, or undoes the record's ties.
func routeDelete[T record](r routes, t *table[T], release func(*call, T) error) {
	r["DELETE /"+t.kind+"s/{id}"] = on(t, func(c *call, item T, _ nothing) (object, error) {
		if err := item.base().deletable(); err != nil {
			return nil, err
		}
		if release != nil {
			if err := release(c, item); err != nil {
				return nil, err
			}
		}
		t.remove(item)
		return nil, nil
	})
}

func routeProtection[T record](r routes, t *table[T]) {
	routeAction(r, t, "change_protection", func(c *call, item T, in struct{ Delete *bool }) (object, error) {
		return c.act("change_protection", item, func() {
			if in.Delete != nil {
				item.base().protected = *in.Delete
			}
		})
	})
}

func decode(body string, into any) error {
	if body == "" {
		return nil
	}
	if !json.Valid([]byte(body)) {
		return refuse("json_error", "invalid JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*apiError](err); ok {
		return refusal
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return refuse("json_error", "the body is not a JSON object")
		}
		return invalid(strings.ToLower(mismatch.Field), "cannot be a JSON %s", mismatch.Value)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return invalid(strings.Trim(field, `"`), "is not a known field")
	}
	return invalid("body", "%v", err)
}

// UnmarshalJSON refuses values other than strings; a plain map would take null.
func (l *labels) UnmarshalJSON(data []byte) error {
	var values map[string]any
	if json.Unmarshal(data, &values) != nil {
		return invalid("labels", "must be an object")
	}
	if values != nil {
		*l = labels{}
	}
	for key, value := range values {
		text, ok := value.(string)
		if !ok {
			return invalid("labels", "the value of label %q is not a string", key)
		}
		(*l)[key] = text
	}
	return nil
}

// reference is a name or an id, sent as a string or a number.
type reference string

func referenceTo(nameOrID any) reference { return reference(fmt.Sprint(nameOrID)) }

func (r *reference) UnmarshalJSON(data []byte) error {
	if _, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*r = reference(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(r))
}

func oneOf(field, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return invalid(field, "%q is none of %s", value, strings.Join(allowed, ", "))
	}
	return nil
}

func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
