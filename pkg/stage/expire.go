package stage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// planExpiry makes a ttl that the project does not have yet a change.
func (p *Plan) planExpiry() {
	s := p.survey
	if s.Down || s.Replace != nil || !s.file.HasResources() {
		return
	}
	var own []*hetzner.Entry
	for _, e := range owner.Entries(s.view) {
		if s.owns(e) {
			own = append(own, e)
		}
	}
	mark, _ := expiry.Of(own)
	ttl := time.Duration(s.file.TTL)
	if p.marksExpiry = own != nil && mark.TTL != ttl; p.marksExpiry || p.Changed && ttl > 0 {
		p.Expires, p.Changed, p.Differs = expiry.Planned(ttl), true, true
	}
}

func (p *Plan) renewExpiry(ctx context.Context, report *Report) (err error) {
	if p.Expires != "" {
		report.Expires, err = RenewExpiry(ctx, p.client, p.survey.file)
		report.Changed, report.Differs = report.Changed || err == nil, true
	}
	return err
}

// RenewExpiry counts a stage's ttl from now, and returns when it expires. It returns "" if the stage has no resource.
func RenewExpiry(ctx context.Context, client *hetzner.Client, f *file.File) (string, error) {
	stages, err := expiry.Read(ctx, hetzner.NewProject(client))
	own, mark := stages[f.Stage], expiry.After(time.Duration(f.TTL))
	if own != nil {
		_, holder := expiry.Of(own)
		holder = cmp.Or(holder, own[0])
		err = resource.SetMarks(ctx, client, resource.Mark{Kind: kinds[holder.Kind], Of: holder, Labels: mark.Labels()})
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("noting when the stage expires: %w", err)
	case own == nil:
		return "", nil
	}
	return mark.String(), nil
}
