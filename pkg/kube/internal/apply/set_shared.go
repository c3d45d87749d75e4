package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/guard"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/kube/internal/apply/prune"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
)

// dropNeeds takes the list of a stage's objects off its parent. It comes before the members are read, since no other
// stage may hand one over after that. The result is to be reported if the parent stays.
func dropNeeds(ctx context.Context, client *api.Client, parent api.Ref, options Options) ([]Result, error) {
	has, err := hasNeeds(ctx, client, parent, options)
	if !has {
		return nil, err
	}
	if !options.DryRun {
		_, err = write.Set{Ref: parent, Path: fields.At("metadata", "annotations", applyset.NeedsAnnotation)}.Send(ctx, client, api.ForReal)
	}
	return []Result{{Ref: parent, Action: Updated, Changed: true, Message: "other stages no longer keep objects for this one"}}, err
}

func hasNeeds(ctx context.Context, client *api.Client, parent api.Ref, options Options) (bool, error) {
	if !options.SpareShared {
		return false, nil
	}
	live, err := client.Get(ctx, parent)
	return live != nil && live.GetAnnotations()[applyset.NeedsAnnotation] != "", err
}

// pruneAll prunes a set's members. It gives each shared one to a stage that has it too, so that the last of them deletes it.
func pruneAll(ctx context.Context, client *api.Client, options Options) (Report, error) {
	options.MakeNamespace = false
	report, err := Run(ctx, client, nil, options)
	if err != nil || report.overtaken {
		return report, err
	}
	if report.overtaken, err = appliedSince(ctx, client, report, options); err != nil {
		return report, err
	} else if report.overtaken {
		report.Warnings = append(report.Warnings, prune.ErrOvertaken.Error())
		return report, nil
	}
	for i, r := range report.Results {
		other, isShared := errors.AsType[guard.SharedError](r.step.Reason)
		if !isShared {
			continue
		}
		if !options.DryRun {
			if err := handOver(ctx, client, r, other); err != nil {
				return report, fmt.Errorf("%s: moving it to the set %s: %w", r.Ref, other.Parent.Name, err)
			}
		}
		report.Results[i] = Result{Ref: r.Ref, Action: Updated, Changed: true, Message: other.Error() + ", and gets it", phase: r.phase}
	}
	return report, nil
}

// appliedSince reports whether another run has begun to apply a set since all of it was pruned. The prune looks for
// one only before it deletes, and the wait after that can be long.
func appliedSince(ctx context.Context, client *api.Client, pruned Report, options Options) (bool, error) {
	set, err := applyset.Named(client.Namespace, options.ApplySet)
	if err != nil || options.DryRun {
		return false, err
	}
	if set, err = set.Read(ctx, client); err != nil {
		return false, err
	}
	members, err := observe.Leftovers(ctx, client, set, nil)
	if err != nil {
		return false, err
	}
	isNew := func(member observe.Object) bool {
		return !member.Terminating() && !slices.ContainsFunc(pruned.Results, func(r Result) bool { return r.Action == Skipped && r.step.ID() == member.ID() })
	}
	if set.Run != "" || slices.ContainsFunc(members, isNew) {
		return true, nil
	}
	return hasNeeds(ctx, client, set.Ref, options)
}

// handOver moves a member to another set. It moves it back if that stage has begun to go down, and may have missed it.
func handOver(ctx context.Context, client *api.Client, member Result, to guard.SharedError) error {
	move := func(id string) error {
		_, err := write.Set{Ref: member.Ref, Path: applyset.Membership, Value: id}.Send(ctx, client, api.ForReal)
		return err
	}
	if err := move(to.ID); err != nil {
		return err
	}
	parent, err := client.Get(ctx, to.Parent)
	if parent != nil && applyset.Needs(parent, member.Ref) {
		return nil
	}
	if err == nil {
		err = errors.New("that stage no longer has it; run this again")
	}
	return errors.Join(err, move(member.step.Live.GetLabels()[applyset.PartOfLabel]))
}
