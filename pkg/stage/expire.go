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
	own := slices.DeleteFunc(owner.Entries(s.view), func(e *hetzner.Entry) bool { return !s.owns(e) })
	differs := len(own) > 0 && expiry.Of(own).TTL != time.Duration(s.file.TTL)
	if p.marksExpiry = !s.Down && s.Replace == nil && (differs || p.Changed && s.file.TTL > 0); p.marksExpiry {
		p.ChangeExpiry(expiry.Planned(time.Duration(s.file.TTL)))
	}
}

// ChangeExpiry notes when the stage expires from now on.
func (r *Report) ChangeExpiry(when string) { r.Expires, r.Changed, r.Differs = when, true, true }

// markExpiry is called before a run, so that the stage does not expire under it, and afterwards.
func (p *Plan) markExpiry(ctx context.Context, report *Report) error {
	if !p.marksExpiry {
		return nil
	}
	return MarkExpiry(ctx, p.client, p.survey.file, report, func(e *hetzner.Entry) bool {
		it := p.survey.itemOf(e.Kind, e.ID)
		return it != nil && it.goes
	})
}

// MarkExpiry counts a stage's ttl from now, if it has a resource. The mark is not put on one that goes; that may be nil.
func MarkExpiry(ctx context.Context, client *hetzner.Client, f *file.File, report *Report, goes func(*hetzner.Entry) bool) error {
	stages, err := expiry.Read(ctx, hetzner.NewProject(client))
	own, mark := stages[f.Stage], expiry.After(time.Duration(f.TTL))
	if err != nil || own == nil {
		return err
	}
	if at := slices.IndexFunc(own, func(e *hetzner.Entry) bool { return goes == nil || !goes(e) }); at > 0 {
		own[0], own[at] = own[at], own[0]
	}
	if err = expiry.Write(ctx, client, own, mark); err == nil {
		report.ChangeExpiry(mark.String())
	}
	return err
}
