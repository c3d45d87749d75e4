// Package expiry keeps, in labels, when a stage with a ttl expires.
//
// After each change, one of the stage's resources gets the time and the ttl. A resource is also made with the ttl, so
// that a stage expires even if its first run is cut off.
package expiry

import (
	"context"
	"strings"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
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
		return never
	}
	return "at " + m.At.Format(time.RFC3339)
}

// Planned says when a stage with that ttl will expire.
func Planned(ttl time.Duration) string {
	if ttl == 0 {
		return never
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

// Of returns the mark of a stage's resources, and the one that holds it, if any does.
func Of(resources []*hetzner.Entry) (mark Mark, holder *hetzner.Entry) {
	for _, e := range resources {
		if e.Labels[TimeLabel] != "" {
			return Parse(e.Labels), e
		}
		ttl, err := time.ParseDuration(e.Labels[TTLLabel])
		if at := owner.Created(e).Add(ttl); err == nil && at.After(mark.At) {
			mark = Mark{at, ttl}
		}
	}
	return mark, nil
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
