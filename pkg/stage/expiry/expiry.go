// Package expiry keeps, in labels, when a stage with a ttl expires.
//
// Before a change, one of the stage's resources gets the time and the ttl. Afterwards all do, so that it does not matter which
// of them is deleted. A resource is also made with the ttl, so that a stage expires even if its first run is cut off.
package expiry

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// The labels. On a set's parent they are annotations.
const (
	TimeLabel = hetzner.OwnPrefix + "expires"
	TTLLabel  = hetzner.OwnPrefix + "ttl"
)

const (
	layout = "20060102T150405Z"
	never  = "never"
)

// Mark is what a stage has noted. The zero value never expires.
type Mark struct {
	At  time.Time
	TTL time.Duration
}

// After returns the mark of a stage that has changed just now.
func After(ttl time.Duration) Mark {
	if ttl == 0 {
		return Mark{}
	}
	return Mark{time.Now().Add(ttl).UTC().Truncate(time.Second).Add(time.Second), ttl}
}

// Expired reports whether the time has come.
func (m Mark) Expired() bool { return !m.At.IsZero() && !time.Now().Before(m.At) }

func (m Mark) String() string {
	if m.At.IsZero() {
		return Planned(0)
	}
	return "at " + m.At.Format(time.RFC3339)
}

// Planned says when a stage with that ttl will expire.
func Planned(ttl time.Duration) string {
	if ttl == 0 {
		return "no longer"
	}
	return Spell(ttl) + " after the run"
}

// Spell writes a ttl without the parts that are zero.
func Spell(ttl time.Duration) string {
	text := ttl.String()
	for _, zero := range [][2]string{{"m0s", "m"}, {"h0m", "h"}} {
		if start, found := strings.CutSuffix(text, zero[0]); found {
			text = start + zero[1]
		}
	}
	return text
}

// Labels returns the mark as it is stored. "" is a label to remove.
func (m Mark) Labels() map[string]string {
	if m.At.IsZero() {
		return map[string]string{TimeLabel: never, TTLLabel: ""}
	}
	return map[string]string{TimeLabel: m.At.Format(layout), TTLLabel: Spell(m.TTL)}
}

// Parse reads what Labels has written. A time that cannot be read is never.
func Parse(labels map[string]string) Mark {
	at, err := time.Parse(layout, labels[TimeLabel])
	if err != nil {
		return Mark{}
	}
	ttl, _ := time.ParseDuration(labels[TTLLabel])
	return Mark{at, ttl}
}

// Later returns the later of two marks. Never is the latest.
func Later(a, b Mark) Mark {
	if a.At.IsZero() || !b.At.IsZero() && a.At.After(b.At) {
		return a
	}
	return b
}

// Of returns the mark of a stage's resources.
func Of(resources []*hetzner.Entry) Mark {
	var noted, byCreation []Mark
	for _, e := range resources {
		if e.Labels[TimeLabel] != "" {
			noted = append(noted, Parse(e.Labels))
		} else if ttl, err := time.ParseDuration(e.Labels[TTLLabel]); err == nil {
			byCreation = append(byCreation, Mark{owner.Created(e).Add(ttl), ttl})
		}
	}
	if noted == nil {
		noted = byCreation
	}
	if noted == nil {
		return Mark{}
	}
	latest := noted[0]
	for _, mark := range noted {
		latest = Later(latest, mark)
	}
	return latest
}

// Write puts a mark on resources.
func Write(ctx context.Context, client *hetzner.Client, resources []*hetzner.Entry, mark Mark) error {
	err := resource.SetMarks(ctx, client, convert.Each(resources, func(e *hetzner.Entry) converge.Resource {
		return resource.Mark{Kind: owner.Kinds[e.Kind], Of: e, Labels: mark.Labels()}
	})...)
	if err != nil {
		return fmt.Errorf("noting when the stage expires: %w", err)
	}
	return nil
}

// Read returns the resources of each stage in a project.
func Read(ctx context.Context, project *hetzner.Project) (stages map[string][]*hetzner.Entry, err error) {
	err = project.Read(ctx, func(v *hetzner.View) {
		stages = map[string][]*hetzner.Entry{}
		for _, e := range owner.Entries(v) {
			if stage := e.Labels[hetzner.StageLabel]; stage != "" {
				stages[stage] = append(stages[stage], e)
			}
		}
	})
	return stages, err
}
