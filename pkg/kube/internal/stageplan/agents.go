package stageplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/install"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

// agents are the members with join. Each boots with the autoscaler's script, as if it were a pool's.
type agents struct {
	file    *file.File
	members []agent
	facts   *gather.Facts // nil if they cannot join yet
}

type agent struct {
	*file.Resource
	file *spec.File
}

// newAgents takes the autoscaler's file, which may be nil.
func newAgents(f *file.File, settings *spec.File) *agents {
	a := &agents{file: f}
	if settings == nil || !f.HasAgents() {
		return a
	}
	for _, r := range f.Resources() {
		if m, isServer := r.Settings.(file.Member); isServer && m.Join {
			a.members = append(a.members, agent{r, settings.ForAgent(r)})
		}
	}
	return a
}

// addUserData renders the members' user data, or says why there is none yet. The cluster may be nil.
func (a *agents) addUserData(ctx context.Context, from autoscaler, hooks *stage.Cluster) error {
	if a.members == nil || from.cluster == nil {
		hooks.NoUserData = "the cluster cannot be reached; run up again once it can"
		return nil
	}
	facts, err := gather.Read(ctx, from.sources(), gather.ToJoin)
	if err != nil {
		return err
	}
	if facts.NoToken != nil {
		hooks.NoUserData = facts.NoToken.Error()
		return nil //nolint:nilerr // only the new members have to wait
	}
	if known, same := install.MatchesCA(facts.Token, cmp.Or(facts.Cluster, &observe.Cluster{}).CA); known && !same {
		return errors.New(from.file.Position("k3s") + ": the k3s token is for another CA than the cluster's, so no server could join with it")
	}
	a.facts, hooks.UserData = facts, map[string]string{}
	for _, m := range a.members {
		found := a.check(m, nil)
		text, err := found.Setup.UserData(m.file.Pools[0])
		if err := cmp.Or(found.Err(), err); err != nil {
			return err
		}
		if len(text) > cloudinit.Limit {
			text = cloudinit.Pack(text)
		}
		hooks.UserData[m.Key] = text
	}
	return nil
}

func (a *agents) check(m agent, project *observe.Project) check.Report {
	facts := a.facts.Facts
	facts.File, facts.Project = m.file, project
	return check.Agent(facts, m.Name)
}

// checkNew returns the findings for the members that a plan boots anew, against the project as the plan leaves it.
func (a *agents) checkNew(ctx context.Context, cloud *stage.Plan) (warnings []string, _ error) {
	var lines []string
	fresh := cloud.Names(func(r stage.Row) bool { return r.Action == stage.Created || r.Wipes() || r.Deletes() }) // a move deletes
	for _, m := range a.members {
		if a.facts == nil || !slices.Contains(fresh, m.Name) {
			continue
		}
		project, err := observe.ReadProject(ctx, cloud.Project(), m.file)
		if err != nil {
			return nil, err
		}
		predict(project, cloud)
		found := a.check(m, project)
		warnings = append(warnings, found.Messages(check.Warning)...)
		for _, message := range found.Messages(check.Error) {
			if line := a.file.ErrorAt(m.Path+".join", errors.New(message)).Error(); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if lines != nil {
		return warnings, errors.New(strings.Join(lines, "\n"))
	}
	return warnings, nil
}

// await waits until each member that is to run is a Node, and Ready.
func (a *agents) await(ctx context.Context, c *cluster) error {
	var missing string
	joined, err := api.Poll(ctx, c.set.Timeout, func() (bool, error) {
		nodes, err := list[corev1.Node](ctx, c, api.Nodes)
		for _, m := range a.members {
			isReady := func(node corev1.Node) bool { return strings.EqualFold(node.Name, m.Name) && fleet.Ready(&node) }
			if state := m.Settings.(file.Member).State; err == nil && state != "stopped" && state != "created" && !slices.ContainsFunc(nodes, isReady) {
				missing = m.Name
				c.set.Progress(apply.Progress{Waiting: missing + " to join"})
				return false, nil
			}
		}
		return true, err
	})
	if err == nil && !joined {
		return fmt.Errorf("%s is no Ready Node after %s; see /var/log/cloud-init-output.log on it", missing, c.set.Timeout)
	}
	return err
}
