package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hstage/hstage/pkg/hetzner/sim/internal/label"
)

// entity is what all records have.
type entity struct {
	ID   int64  `json:"id"`
	Name string `json:"name,omitempty"`
	// Records of the catalogue have neither of these.
	Labels  labels    `json:"labels,omitzero"`
	Created time.Time `json:"created,omitzero"`

	kind      string
	protected bool
	barred    bool // by Hetzner
	busy      int  // running actions that lock it
	history   []*action
}

type record interface {
	base() *entity
	// view returns what the API shows, ready for encoding.
	view(c *call) any
}

func (e *entity) base() *entity { return e }

func (e *entity) idle() error {
	switch {
	case e.barred:
		return refuse("locked", "%s is locked by Hetzner", e.kind)
	case e.busy > 0 && e.kind == "network":
		return refuse("conflict", "another change of the network is under way")
	case e.busy > 0:
		return refuse("locked", "cannot perform operation because %s is locked", e.kind)
	}
	return nil
}

func (e *entity) deletable() error {
	if e.protected {
		return refuse("protected", "%s deletion is protected", e.kind)
	}
	return e.idle()
}

type protection struct {
	Delete bool `json:"delete"`
}

func idsOf[T record](records []T) []int64 {
	ids := make([]int64, len(records))
	for i, r := range records {
		ids[i] = r.base().ID
	}
	return ids
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

// table holds a project's records of one kind, ordered by id.
type table[T record] struct {
	kind   string
	items  []T
	byName map[string]T
}

func (t *table[T]) position(id int64) (int, bool) {
	return slices.BinarySearchFunc(t.items, id, func(item T, id int64) int { return cmp.Compare(item.base().ID, id) })
}

func (t *table[T]) add(item T) T {
	e := item.base()
	e.kind = t.kind
	i, _ := t.position(e.ID)
	t.items = slices.Insert(t.items, i, item)
	t.rename(item, e.Name)
	return item
}

func (t *table[T]) rename(item T, name string) {
	if t.byName == nil {
		t.byName = map[string]T{}
	}
	delete(t.byName, item.base().Name)
	item.base().Name = name
	if name != "" {
		t.byName[name] = item
	}
}

func (t *table[T]) remove(item T) {
	if i, ok := t.position(item.base().ID); ok {
		t.items = slices.Delete(t.items, i, i+1)
		delete(t.byName, item.base().Name)
	}
}

func (t *table[T]) get(id int64) (item T, err error) {
	i, ok := t.position(id)
	if !ok {
		return item, refuse("not_found", "%s with ID '%d' not found", t.kind, id)
	}
	return t.items[i], nil
}

// find looks up a name, or else an id.
func (t *table[T]) find(ref reference) (T, error) {
	item, ok := t.byName[string(ref)]
	if ok {
		return item, nil
	}
	if id, err := strconv.ParseInt(string(ref), 10, 64); err == nil {
		return t.get(id)
	}
	return item, refuse("not_found", "%s '%s' not found", t.kind, ref)
}

// field is find for a field of a request, where a bad reference is invalid input.
func (t *table[T]) field(name string, ref reference) (T, error) {
	item, err := t.find(ref)
	switch {
	case ref == "":
		return item, missing(name)
	case err != nil:
		return item, invalid(name, "unknown %s %q", t.kind, ref)
	}
	return item, nil
}

// findAll is find for a list of names or ids, in which none may come twice.
func findAll[T record, R ~string | int64](t *table[T], refs []R) ([]T, error) {
	var items []T
	for _, ref := range refs {
		item, err := t.find(referenceTo(ref))
		if id, isID := any(ref).(int64); isID {
			item, err = t.get(id)
		}
		if err != nil {
			return nil, err
		}
		if slices.Contains(idsOf(items), item.base().ID) {
			return nil, invalid(t.kind+"s", "holds %v twice", ref)
		}
		items = append(items, item)
	}
	return items, nil
}

func (t *table[T]) checkName(name string) error {
	_, taken := t.byName[name]
	switch {
	case name == "":
		return missing("name")
	case t.kind == "server" && !isHostName(name):
		return invalid("name", "%q is not a valid host name", name)
	case t.kind == "volume" && !volumeName.MatchString(name):
		return invalid("name", "%q is not a valid name for a volume", name)
	case t.kind != "server" && len(name) > 128:
		return invalid("name", "is longer than 128 characters")
	case taken:
		err := refuse("uniqueness_error", "%s name is already used", t.kind)
		err.Details, err.reason = object{"fields": []object{{"name": "name"}}}, "the name "+name+" is taken"
		return err
	}
	return nil
}

// naming is the part of a request that names and labels a record.
type naming struct {
	Name   string `json:"name"`
	Labels labels `json:"labels"`
}

// newEntity checks the name and labels of a record that is about to be added.
func newEntity[T record](c *call, t *table[T], in naming) (entity, error) {
	if err := cmp.Or(t.checkName(in.Name), in.Labels.check()); err != nil {
		return entity{}, err
	}
	return entity{ID: c.nextID(), Name: in.Name, Labels: in.Labels.clone(), Created: stamp(c.now)}, nil
}

// renaming is the body of a PUT.
type renaming struct {
	Name   *string `json:"name"`
	Labels labels  `json:"labels"`
}

func (t *table[T]) update(c *call, item T, in renaming) (object, error) {
	e := item.base()
	if err := in.Labels.check(); err != nil {
		return nil, err
	}
	if in.Name != nil && *in.Name != e.Name {
		if err := t.checkName(*in.Name); err != nil {
			return nil, err
		}
		t.rename(item, *in.Name)
	}
	if in.Labels != nil {
		e.Labels = in.Labels
	}
	return object{t.kind: item.view(c)}, nil
}

// labels are replaced whole and never changed in place.
type labels map[string]string

func (l labels) check() error {
	if err := label.Check(l); err != nil {
		return invalid("labels", "%v", err)
	}
	return nil
}

func (l labels) clone() labels {
	if l == nil {
		return labels{}
	}
	return maps.Clone(l)
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
