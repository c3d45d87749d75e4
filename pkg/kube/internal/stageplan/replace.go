package stageplan

import (
	"context"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/stage"
)

// planReplace plans all servers of a Replace, or with Next those whose turn it is.
func planReplace(ctx context.Context, p *Plan) (err error) {
	if p.file.HasCluster() {
		var s *servers
		s, err = planServers(ctx, p)
		p.run = s.run
	} else {
		p.run, err = p.runCloud, p.planCloud(ctx, stage.Cluster{})
	}
	if err != nil {
		return err
	}
	for _, server := range p.cloud.Replaces() {
		p.Replaces = append(p.Replaces, server.Name)
	}
	if !p.opts.Replace.Next {
		p.run = p.replaceInTurn
	}
	return nil
}

// replaceInTurn plans each turn anew, so that it sees the Nodes and the servers that the one before has left.
func (p *Plan) replaceInTurn(ctx context.Context, report *Report) error {
	if err := p.cloud.Begin(ctx); err != nil {
		return err
	}
	opts := p.opts
	opts.Replace = &stage.Replace{Target: opts.Replace.Target, Outdated: opts.Replace.Outdated, Next: true}
	waiting := slices.Clone(report.Resources)
	for i, row := range waiting {
		if len(p.Resources[i].Changes) > 0 {
			row.Message = "its turn has not come"
			waiting[i] = row
		}
	}
	report.Resources = []stage.Row{}
	defer func() { report.Resources = append(report.Resources, waiting...) }()
	for {
		turn, err := Make(ctx, p.file, opts)
		if err == nil {
			var done Report
			done, err = turn.Execute(ctx)
			report.add(done.Cluster, opts.Spelling)
			report.warn(done.Warnings...)
			report.Changed, report.Cost.After = report.Changed || done.Changed, done.Cost.After
			for _, row := range done.Resources {
				if row.Action != stage.Unchanged {
					report.Resources = append(report.Resources, row)
					waiting = slices.DeleteFunc(waiting, func(other stage.Row) bool { return other.Kind == row.Kind && other.Name == row.Name })
				}
			}
		}
		if err == nil {
			err = turn.cloud.End(ctx)
		}
		if err != nil {
			if ctx.Err() != nil {
				return err // it says what to do
			}
			return fmt.Errorf("%w\nthe rest is untouched, and the same command goes on from here", err)
		}
		if turn.Replaces == nil {
			report.Differs = report.Changed
			return nil
		}
	}
}
