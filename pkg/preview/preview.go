// Package preview lets the tasks of one `ansible-playbook --check` plan against what the earlier ones would have done.
//
// A task returns an entry for each record that it would change. The action plugin hands all entries so far to
// the next task, whose client finds them in place of Hetzner's records. No entry outlives the playbook's run,
// so their format is free to change.
package preview

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

var kinds = []hetzner.AnyKind{
	hetzner.Servers, hetzner.Networks, hetzner.Firewalls, hetzner.SSHKeys, hetzner.Volumes, hetzner.PrimaryIPs,
	hetzner.FloatingIPs, hetzner.PlacementGroups, hetzner.LoadBalancers, hetzner.Certificates, hetzner.Images,
}

// entry is one resource as a task leaves it.
type entry struct {
	Project string
	converge.Address
	Record json.RawMessage `json:",omitempty"` // none after a deletion
}

// Preview is one project as the tasks so far leave it.
type Preview struct {
	// Added are the entries of this task.
	Added []string

	client  *hetzner.Client
	project string
	kinds   map[string]hetzner.AnyKind
}

// Open makes client see the entries that are about its project.
func Open(client *hetzner.Client, entries []string) (*Preview, error) {
	p := &Preview{client: client, kinds: map[string]hetzner.AnyKind{}}
	p.project = fmt.Sprintf("%.8x", sha256.Sum256([]byte(client.Endpoint()+" "+client.Token())))
	client.Overlay = hetzner.Overlay{}
	for _, kind := range kinds {
		name := kind.NewEntry().Kind
		p.kinds[name], client.Overlay[name] = kind, map[int64]any{}
	}
	for _, text := range entries {
		if err := p.read(text); err != nil {
			return nil, fmt.Errorf("reading the preview of the earlier tasks: %w", err)
		}
	}
	return p, nil
}

func (p *Preview) read(text string) error {
	var e entry
	if err := json.Unmarshal([]byte(text), &e); err != nil || e.Project != p.project || p.kinds[e.Kind] == nil {
		return err
	}
	if e.Record == nil {
		p.client.Overlay[e.Kind][e.ID] = nil
		return nil
	}
	record := p.kinds[e.Kind].NewEntry().Record
	p.client.Overlay[e.Kind][e.ID] = record
	return json.Unmarshal(e.Record, record)
}

// put adds an entry. A nil record is a deletion.
func (p *Preview) put(kind string, id int64, record any) {
	e := entry{Project: p.project, Address: converge.Address{Kind: kind, ID: id}}
	if record != nil {
		e.Record, _ = json.Marshal(record) // all of this is plain data
	}
	text, _ := json.Marshal(e)
	p.Added, p.client.Overlay[kind][id] = append(p.Added, string(text)), record
}

// Add takes in what the plans would do. They must all have been made.
func (p *Preview) Add(ctx context.Context, outcomes []*converge.Outcome) error {
	for _, o := range outcomes {
		plan := o.Plan
		if plan.Changes() == nil || plan.Record == nil && !plan.Ends() {
			continue
		}
		var after any
		if !plan.Ends() {
			after = p.kinds[plan.Address.Kind].NewEntry().Record
			text, _ := json.Marshal(plan.Record)
			if err := json.Unmarshal(text, after); err != nil { // a copy that shares nothing
				return err
			}
			replacePlannedIDs(reflect.ValueOf(after))
		}
		if err := p.change(ctx, o, after); err != nil {
			return err
		}
	}
	return nil
}

// change puts in one record, with those that name it in turn.
func (p *Preview) change(ctx context.Context, o *converge.Outcome, after any) error {
	kind, id := o.Plan.Address.Kind, ID(o.Plan.Address.ID)
	var updates []update
	err := o.Project.Read(ctx, func(v *hetzner.View) {
		fillIn(v, after)
		t := others{view: v, overlay: p.client.Overlay}
		t.follow(t.find(p.kinds[kind], kind, id), after)
		updates = t.updates
	})
	for _, replaced := range o.Plan.Replaces {
		p.put(kind, replaced, nil)
	}
	p.put(kind, id, after)
	for _, u := range updates {
		p.put(u.Kind, u.ID, u.record)
	}
	return err
}

// Record returns a resource as the plans leave it, or nil.
func (p *Preview) Record(address converge.Address) any {
	return p.client.Overlay[address.Kind][ID(address.ID)]
}
