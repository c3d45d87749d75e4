package stage

import (
	"context"
	"slices"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// planExpiry makes it a change that the project has another ttl than the file.
func (p *Plan) planExpiry() {
	s := p.survey
	own := s.ownEntries()
	differs := len(own) > 0 && expiry.Of(own).TTL != time.Duration(s.file.TTL)
	if p.marksExpiry = !s.Down && s.Replace == nil && (differs || p.Changed && s.file.TTL > 0); p.marksExpiry {
		p.ChangeExpiry(expiry.Planned(time.Duration(s.file.TTL)))
	}
}

func (s *survey) ownEntries() []*hetzner.Entry {
	return slices.DeleteFunc(owner.Entries(s.view), func(e *hetzner.Entry) bool { return !s.owns(e) })
}

// ChangeExpiry notes when the stage expires from now on.
func (r *Report) ChangeExpiry(when string) { r.Expires, r.Changed, r.Differs = when, true, true }

// postponeExpiry keeps the stage from expiring under a run.
func (p *Plan) postponeExpiry(ctx context.Context) error {
	own := p.survey.ownEntries()
	if !p.marksExpiry || len(own) == 0 {
		return nil
	}
	stays := slices.IndexFunc(own, func(e *hetzner.Entry) bool {
		it := p.survey.itemOf(e.Kind, e.ID)
		return it == nil || !it.goes
	})
	return expiry.Write(ctx, p.client, own[max(stays, 0):][:1], expiry.After(time.Duration(p.survey.file.TTL)))
}

// Extent says which of a stage's resources get a mark. One is enough for the length of a run.
type Extent bool

// The extents.
const (
	OnOne Extent = false
	OnAll Extent = true
)

// MarkExpiry counts a stage's ttl from now, if it has a resource.
func MarkExpiry(ctx context.Context, client *hetzner.Client, f *file.File, report *Report, extent Extent) error {
	stages, err := expiry.Read(ctx, hetzner.NewProject(client))
	own, mark := stages[f.Stage], expiry.After(time.Duration(f.TTL))
	if err != nil || own == nil {
		return err
	}
	if extent == OnOne {
		own = own[:1]
	}
	if err = expiry.Write(ctx, client, own, mark); err == nil {
		report.ChangeExpiry(mark.String())
	}
	return err
}
