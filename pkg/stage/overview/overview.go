// Package overview lists the stages of a Hetzner project, with their size and cost. Each resource counts once.
package overview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// Report is a whole project. Its JSON is an interface.
type Report struct {
	Currency string  `json:"currency"`
	Cost     Cost    `json:"cost"`
	Stages   []Stage `json:"stages"`
	NoStage  Stage   `json:"no_stage"`

	Warnings []string `json:"-"`
}

// Cost is a monthly price before VAT. In JSON it is text, as in a plan: two decimals, or "unknown".
type Cost struct{ price.Cost }

// MarshalJSON implements json.Marshaler.
func (c Cost) MarshalJSON() ([]byte, error) { return []byte(strconv.Quote(c.String())), nil }

// Stage is one stage, or all that belongs to none.
type Stage struct {
	Name      string     `json:"name,omitempty"`
	Servers   int        `json:"servers"`
	VolumeGB  int        `json:"volume_gb"`
	Created   time.Time  `json:"created,omitzero"` // of its oldest resource
	Cost      Cost       `json:"cost"`
	Resources []Resource `json:"resources"`
}

// Resource is one thing. A server's cost includes its backups, and the IPs that came with it.
type Resource struct {
	Kind    string    `json:"kind"`
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Detail  string    `json:"detail"`
	Created time.Time `json:"created"`
	Cost    Cost      `json:"cost"`
}

// NewReport returns the report of a project that could not be read.
func NewReport() Report {
	return Report{Cost: Cost{price.Unknown}, Stages: []Stage{}, NoStage: Stage{Cost: Cost{price.Unknown}, Resources: []Resource{}}}
}

// Read lists each kind once. Without Hetzner's prices it still succeeds, with a warning.
func Read(ctx context.Context, client *hetzner.Client) (Report, error) {
	var all []*hetzner.Entry
	var prices price.List
	var warnings []string
	err := hetzner.NewProject(client).Read(ctx, func(v *hetzner.View) {
		all = owner.Entries(v)
		for _, snapshot := range hetzner.Images.All(v, url.Values{"type": {string(hcloud.ImageTypeSnapshot)}}) {
			all = append(all, &hetzner.Entry{Kind: "snapshot", ID: snapshot.ID, Name: cmp.Or(snapshot.Description, fmt.Sprint(snapshot.ID)), Labels: snapshot.Labels, Record: snapshot})
		}
		prices = hetzner.Lookup(v, "pricing", func(ctx context.Context, c *hetzner.Client) (price.List, error) {
			list, err := price.Read(ctx, c)
			if err != nil {
				warnings = []string{err.Error()}
			}
			return list, ctx.Err()
		})
	})
	if err != nil {
		return NewReport(), err
	}
	report := summarise(all, prices)
	report.Warnings = warnings
	return report, nil
}

func summarise(all []*hetzner.Entry, prices price.List) Report {
	p := project{}
	for _, e := range all {
		p[owner.Address(e)] = e
	}
	costs := map[converge.Address]price.Cost{}
	for _, e := range all {
		row := p.rowOf(e)
		if holder := owner.Holder(e); holder.ID == 0 || holder.Kind != hetzner.LoadBalancers.Name { // a balancer's price includes its IPs
			costs[row] = costs[row].Plus(prices.Of(e.Record))
		}
	}
	report, stages := Report{Currency: prices.Currency, Stages: []Stage{}}, map[string]*Stage{"": {Resources: []Resource{}}}
	for _, e := range all {
		if p.rowOf(e) != owner.Address(e) {
			continue
		}
		name, cost := p.stageOf(e), costs[owner.Address(e)]
		stages[name] = cmp.Or(stages[name], &Stage{Name: name})
		stages[name].add(e, Resource{e.Kind, e.ID, e.Name, p.detailOf(e), owner.Created(e), Cost{cost}})
		report.Cost.Cost = report.Cost.Plus(cost)
	}
	for _, name := range slices.Sorted(maps.Keys(stages))[1:] {
		report.Stages = append(report.Stages, *stages[name])
	}
	report.NoStage = *stages[""]
	return report
}

func (s *Stage) add(e *hetzner.Entry, r Resource) {
	s.Resources, s.Cost.Cost = append(s.Resources, r), s.Cost.Plus(r.Cost.Cost)
	if s.Created.IsZero() || r.Created.Before(s.Created) {
		s.Created = r.Created
	}
	switch record := e.Record.(type) {
	case *hcloud.Server:
		s.Servers++
	case *hcloud.Volume:
		s.VolumeGB += record.Size
	}
}
