package stage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/suggest"
)

// Replace asks to make servers anew. One plan checks them all, and Begin notes them in a label. Then each plan
// with Next takes a group's serial, until none is left. The labels let the next run go on after any write.
type Replace struct {
	Target   string // a group's key, or a member's key, name or id
	Outdated bool
	Next     bool
}

const (
	// replaceLabel is "todo" or "done", a dot, and an id of the command.
	replaceLabel = hetzner.OwnPrefix + "replace"
	// nodeLabel names the Node that a server which is being made anew has to become again.
	nodeLabel = hetzner.OwnPrefix + "replacing-node"
)

func (r Replace) label(state string) string {
	sum := sha256.Sum256(fmt.Append(nil, r.Target, r.Outdated))
	return fmt.Sprintf("%s.%x", state, sum[:4])
}

// replacement is what a survey makes of a Replace.
type replacement struct{ named, chosen []*item }

func isBeingReplaced(e *hetzner.Entry) bool {
	return e != nil && e.Labels[hetzner.ReplacingLabel] != ""
}

// begun reports whether a run has done more to a member than to note it.
func (it *item) begun() bool { return isBeingReplaced(it.have) || it.successor != nil }

func (s *survey) unfinished(it *item) string {
	return fmt.Sprintf("the replacement of %s is not finished; run the same replace again, or `%s`", it.name, s.file.Command("replace "+it.want.Key))
}

func (s *survey) findUnfinished() {
	s.halfReplaced = map[string]*item{}
	for _, it := range s.items {
		if it.want != nil && it.begun() {
			s.halfReplaced[it.want.Entry] = it
		}
	}
}

// checkNoneHalfReplaced keeps a member in service while another is half replaced, since that one may have no Node to show it.
func (t *task) checkNoneHalfReplaced(plan converge.Plan) error {
	if t.kind != servers || t.have == nil || !plan.Has(converge.Stops|converge.Deletes|converge.Wipes) {
		return nil
	}
	if other := t.survey.halfReplaced[t.survey.groupOf(t.item).Group]; other != nil && !other.replaced {
		return errors.New(t.survey.unfinished(other))
	}
	return nil
}

// addReplacements plans the servers that are replaced, and no other.
func (b *builder) addReplacements(all []serverTask) {
	r := b.Replace
	var chosen []serverTask
	named := slices.DeleteFunc(slices.Clone(all), func(t serverTask) bool {
		return t.have == nil || !slices.Contains([]string{t.want.Entry, t.want.Key, t.name, t.have.Name, t.ref()}, r.Target)
	})
	resumed := slices.ContainsFunc(named, func(t serverTask) bool {
		state := t.have.Labels[replaceLabel]
		return state == r.label("done") || state == r.label("todo") && t.begun()
	})
	for _, t := range named {
		b.replacement.named = append(b.replacement.named, t.item)
		switch {
		case !b.isDue(t, resumed):
		case t.held():
			t.untouched, t.replaced = onHold, true
		case t.State == server.Stopped:
			t.untouched, t.replaced = "it has state: stopped, and a new server has to boot", true
		default:
			chosen = append(chosen, t)
		}
	}
	if r.Next {
		chosen = b.nextOf(chosen)
	}
	for _, t := range chosen {
		b.replacement.chosen = append(b.replacement.chosen, t.item)
		b.addReplacement(t.item, t.Spec)
	}
}

// isDue reports whether a member that the target names has yet to be replaced.
func (b *builder) isDue(t serverTask, resumed bool) bool {
	switch todo := t.have.Labels[replaceLabel] == b.Replace.label("todo"); {
	case b.Replace.Next:
		return todo
	case t.begun(), t.Outdated(b.view, t.have.Record.(*hcloud.Server)) != nil:
		return true
	case b.Replace.Outdated:
		return false
	default:
		return todo || !resumed
	}
}

// nextOf returns the group's serial. Those that a run has begun go first, and then others that are out of service.
func (b *builder) nextOf(members []serverTask) []serverTask {
	var begun, out, rest []serverTask
	for _, t := range members {
		have := t.have.Record.(*hcloud.Server)
		switch node, ready := b.Cluster.nodeOf(have); {
		case t.begun():
			begun = append(begun, t)
		case have.Status != hcloud.ServerStatusRunning, node != "" && !ready:
			out = append(out, t)
		default:
			rest = append(rest, t)
		}
	}
	if members == nil {
		return nil
	}
	return slices.Concat(begun, out, rest)[:min(len(members), max(len(begun), members[0].Turns.Serial))]
}

func (b *builder) addReplacement(it *item, spec server.Spec) {
	have, m := it.have.Record.(*hcloud.Server), it.want.Settings.(file.Member)
	node, _ := b.Cluster.nodeOf(have)
	marks := map[string]string{nodeLabel: cmp.Or(node, have.Labels[nodeLabel])}
	if m.Join && marks[nodeLabel] == "" || hetzner.CheckLabel(nodeLabel, marks[nodeLabel]) != nil {
		marks[nodeLabel] = strings.ToLower(it.name)
	}
	switch {
	case b.lacksUserData(it):
		it.problems.Add("join", b.cannotJoin(it))
	case marks[nodeLabel] != "" && *cmp.Or(spec.UserData, new("")) == "":
		it.problems.Add("", fmt.Errorf("%s is a Node, and would not join the cluster again; give its group join: true, or user data that installs Kubernetes", it.name))
	}
	switch it.replaced, it.becomes = true, marks[nodeLabel]; {
	case isSuccessor(have):
		b.addSuccessor(it, spec)
	case spec.Moves(have):
		b.addMove(it, spec, marks)
	default:
		if unused := it.successor; unused != nil { // the file has its old location again
			unused.untouched, unused.goes, unused.replaced = "", true, true
		}
		spec.State, spec.Replace = server.Rebuild, marks
		b.addServer(it, spec)
	}
}

// keepReplaced limits the run to the replacement, and what that needs.
func (p *Plan) keepReplaced() error {
	s := p.survey
	if s.replacement.named == nil {
		var known []string
		for _, it := range s.items {
			if it.kind == servers && it.want != nil && it.have != nil {
				known = append(known, it.want.Entry, it.want.Key, it.name)
			}
		}
		return fmt.Errorf("stage %s has no server, group or pool %q that exists%s", s.file.Stage, s.Replace.Target, suggest.Hint(s.Replace.Target, known))
	}
	p.run.Keep(func(r converge.Resource) bool { return r.(*task).replaced })
	for _, o := range p.run.Outcomes {
		if t := o.Resource.(*task); !t.replaced && o.Plan.Has(converge.Disrupts|converge.Deletes|converge.LosesData) {
			return fmt.Errorf("the replacement needs a change to %s; run up first", t.item)
		}
	}
	return nil
}

// Replaces returns the servers that the plan makes anew.
func (p *Plan) Replaces() []*hcloud.Server {
	return convert.Each(p.survey.replacement.chosen, func(it *item) *hcloud.Server { return it.have.Record.(*hcloud.Server) })
}

// Begin notes the servers of a plan that checks a Replace.
func (p *Plan) Begin(ctx context.Context) error {
	r := p.survey.Replace
	return p.mark(ctx, p.survey.replacement.named, func(it *item) map[string]string {
		if slices.Contains(p.survey.replacement.chosen, it) {
			return map[string]string{replaceLabel: r.label("todo")}
		}
		if it.have.Labels[replaceLabel] == r.label("todo") {
			return map[string]string{replaceLabel: ""}
		}
		return nil
	})
}

// End notes that a plan with Next has been executed. After the one that has no server left, it removes the notes.
func (p *Plan) End(ctx context.Context) error {
	if len(p.survey.replacement.chosen) == 0 {
		return p.removeNotes(ctx)
	}
	return p.mark(ctx, p.survey.replacement.chosen, func(it *item) map[string]string {
		labels := map[string]string{replaceLabel: p.survey.Replace.label("done"), hetzner.ReplacingLabel: "", nodeLabel: ""}
		for key := range it.have.Labels {
			if strings.HasPrefix(key, addressPrefix) {
				labels[key] = ""
			}
		}
		return labels // a server that has moved is gone, and its successor is next
	})
}

// removeNotes removes this command's labels, and those of another that this one has finished.
func (p *Plan) removeNotes(ctx context.Context) error {
	s := p.survey
	group := slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool {
		return it.kind != servers || it.have == nil || it.want == nil || it.want.Entry != s.replacement.named[0].want.Entry
	})
	unfinished := slices.ContainsFunc(group, func(it *item) bool { return strings.HasPrefix(it.have.Labels[replaceLabel], "todo") })
	return p.mark(ctx, group, func(it *item) map[string]string {
		if note := it.have.Labels[replaceLabel]; note != "" && (!unfinished || strings.HasSuffix(note, s.Replace.label(""))) {
			return map[string]string{replaceLabel: ""}
		}
		return nil
	})
}

func (p *Plan) mark(ctx context.Context, items []*item, labels func(*item) map[string]string) error {
	var marks []converge.Resource
	for _, it := range items {
		if wanted := labels(it); wanted != nil {
			marks = append(marks, resource.Mark{Kind: hetzner.Servers, Of: it.have, Labels: wanted})
		}
	}
	return resource.SetMarks(ctx, p.client, marks...)
}
