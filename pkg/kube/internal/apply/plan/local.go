package plan

import (
	"context"

	"github.com/hstage/hstage/pkg/kube/internal/apply/keep"
	"github.com/hstage/hstage/pkg/kube/internal/apply/local"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// locally plans an update for a user who may not try it on the server.
func locally(ctx context.Context, cluster observe.Cluster, rules keep.Rules) (Step, error) {
	s, err := withoutServersMerge(ctx, cluster, rules, false)
	if s.Changed && rules.Choice.Strategy == strategy.ForceReplace {
		s = s.Note("it is recreated if the server refuses the update")
	}
	return s, err
}

// LocalChanges names the fields in which an existing object differs from what the step wants. It uses no
// answer to a dry run and no schema, so it is the same for every user, and may name a default.
func (s Step) LocalChanges() []string {
	if s.rules == nil || s.Choice.Strategy == strategy.Nothing {
		return nil
	}
	after := local.Stored(merge(*s.rules), s.rules.Live, s.Resource)
	changes := fields.Changes(s.rules.Live, after, s.Resource)
	// A hand edit of an unknown default changes no further field, but it takes one from us.
	for _, loss := range fields.Losses(s.rules.Owners.Where(isRival), s.rules.Live, after) {
		for _, path := range loss.Paths {
			changes = append(changes, "taken "+path.String())
		}
	}
	if s.rules.EndsHeadless() {
		changes = append(changes, "spec.clusterIP")
	}
	if failure(s.rules.Object) != "" {
		changes = append(changes, "status")
	}
	return changes
}
