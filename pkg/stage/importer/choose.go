package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage/owner"
	"github.com/hstage/hstage/pkg/suggest"
)

// choose returns the stage's resources, and a line for each reason that one which matches is left out.
func choose(all []*hetzner.Entry, opts Options) (chosen []*item, leftOut []string, err error) {
	stages := slices.DeleteFunc(resource.Texts(all, owner.Stage), func(stage string) bool { return stage == "" })
	servers, reasons := map[converge.Address]bool{}, map[string][]string{}
	stageAt := map[converge.Address]string{}
	for _, e := range all {
		stageAt[owner.Address(e)] = owner.Stage(e)
	}
	for _, e := range all { // servers come before their IPs
		required := opts.isDeletedIfLeftOut(e)
		isFree := e.Labels[hetzner.StageLabel] != opts.Stage && (!owner.GoesWithHolder(e) || servers[owner.Holder(e)])
		if !required && (!isFree || !opts.matches(e)) {
			continue
		}
		if reason := opts.reasonToOmit(e, stageAt[owner.Holder(e)], stages); !required && reason != "" {
			reasons[reason] = append(reasons[reason], e.String())
			continue
		}
		if e.Labels[hetzner.ReplacingLabel] != "" {
			return nil, nil, fmt.Errorf("%s is being replaced; finish that with hstage replace first", e)
		}
		chosen, servers[owner.Address(e)] = append(chosen, &item{Entry: e}), e.Kind == hetzner.Servers.Name
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		leftOut = append(leftOut, fmt.Sprintf("Left out, %s: %s", reason, resource.List(reasons[reason])))
	}
	switch {
	case chosen != nil:
		return chosen, leftOut, nil
	case leftOut != nil:
		return nil, nil, fmt.Errorf("nothing that matches can be in stage %s. %s", opts.Stage, strings.Join(leftOut, ". "))
	case opts.Selector != nil:
		return nil, nil, fmt.Errorf("nothing in the project matches the selector for stage %s", opts.Stage)
	}
	return nil, nil, fmt.Errorf("nothing in the project is labelled stage=%s or named %[1]s-*%s", opts.Stage, hint(opts.Stage, stages))
}

// isDeletedIfLeftOut reports whether a stage file has made e, which up deletes if the file lacks it.
func (o Options) isDeletedIfLeftOut(e *hetzner.Entry) bool {
	return e.Labels[hetzner.StageLabel] == o.Stage && (e.Labels[owner.KeyLabel] != "" || !owner.GoesWithHolder(e))
}

func hint(stage string, stages []string) string {
	if len(stages) == 0 {
		return "; a label selector can choose otherwise"
	}
	return cmp.Or(suggest.Hint(stage, stages), "; its stages are "+resource.List(stages))
}

func (o Options) matches(e *hetzner.Entry) bool {
	if o.Selector != nil {
		return o.Selector.Matches(e.Labels)
	}
	return e.Labels[owner.PlainLabel] == o.Stage || strings.HasPrefix(e.Name, o.Stage+"-")
}

// reasonToOmit takes the stage of the server that holds e, if any.
func (o Options) reasonToOmit(e *hetzner.Entry, holders string, stages []string) string {
	stage := owner.Stage(e)
	if stage == "" && o.Selector == nil && holders != o.Stage {
		stage = holders
	}
	if stage == "" && o.Selector == nil { // dev-eu-web is not dev's, if there is a stage dev-eu
		for _, other := range stages {
			if strings.HasPrefix(other, o.Stage+"-") && strings.HasPrefix(e.Name, other+"-") {
				stage = other
			}
		}
	}
	switch {
	case owner.MadeByCluster(e):
		return "made by the cluster"
	case stage != "" && stage != o.Stage && !o.asksForStageOf(e):
		return "of stage " + stage
	case hasVariable(e.Name) && e.Kind != hetzner.SSHKeys.Name:
		return "as a name in this file cannot hold ${"
	}
	return ""
}

// asksForStageOf reports whether the selector chooses e by its plain stage label, as stage=development does.
func (o Options) asksForStageOf(e *hetzner.Entry) bool {
	rest := maps.Clone(e.Labels)
	delete(rest, owner.PlainLabel)
	return o.Selector != nil && e.Labels[hetzner.StageLabel] == "" && !o.Selector.Matches(rest)
}

// selectorWarnings names the firewalls and load balancers that the stage's label would give other servers.
func selectorWarnings(all []*hetzner.Entry, chosen []*item, stage string) (warnings []string) {
	for _, e := range all {
		for _, text := range selectorsOf(e.Record) {
			selector, _ := hetzner.ParseSelector(text) // nil matches all, both before and after
			var added, removed []string
			for _, it := range chosen {
				after := map[string]string{}
				maps.Copy(after, it.Labels)
				after[owner.PlainLabel] = stage
				switch before, now := selector.Matches(it.Labels), selector.Matches(after); {
				case it.group == nil, before == now:
				case now:
					added = append(added, it.Name)
				default:
					removed = append(removed, it.Name)
				}
			}
			warn := func(verb string, names []string) {
				if names != nil {
					warnings = append(warnings, fmt.Sprintf("adopting sets the label stage=%s, so %s will %s %s by %s", stage, e, verb, resource.List(names), text))
				}
			}
			warn("also select", added)
			warn("no longer select", removed)
		}
	}
	return warnings
}

func selectorsOf(record any) (selectors []string) {
	switch r := record.(type) {
	case *hcloud.Firewall:
		for _, to := range r.AppliedTo {
			if to.LabelSelector != nil {
				selectors = append(selectors, to.LabelSelector.Selector)
			}
		}
	case *hcloud.LoadBalancer:
		for _, target := range r.Targets {
			if target.LabelSelector != nil {
				selectors = append(selectors, target.LabelSelector.Selector)
			}
		}
	}
	return selectors
}
