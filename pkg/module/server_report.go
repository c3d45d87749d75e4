package module

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
)

func reportOne(o outcome) (ansible.Result, error) {
	fields := withFailure(map[string]any{"hcloud_server": o.server, "changes": append([]string{}, o.Changes...)}, o.Err)
	if o.hasPassword() {
		fields["root_password"] = convert.OrNil(o.Password)
	}
	return ansible.Result{Changed: len(o.Changes) > 0, Fields: fields, Diffs: diffs(o)}, failureOf(o.Outcome, remedies)
}

// fleetFailure is one entry of failures.
type fleetFailure struct {
	Name    string           `json:"name"`
	Msg     string           `json:"msg"`
	Failure *hetzner.Failure `json:"failure"`
}

func reportFleet(outcomes []outcome) (ansible.Result, error) {
	servers, changes, passwords := []*record{}, []string{}, map[string]*string{}
	var failures []fleetFailure
	var halted []string
	var first error
	for i, o := range outcomes {
		name := cmp.Or(o.title(), fmt.Sprint("entry ", i+1))
		servers = append(servers, o.server)
		for _, change := range o.Changes {
			changes = append(changes, name+": "+change)
		}
		if o.hasPassword() {
			passwords[name] = convert.OrNil(o.Password)
		}
		if o.Halted {
			halted = append(halted, name)
		}
		if err := failureOf(o.Outcome, remedies); err != nil {
			failures = append(failures, fleetFailure{Name: name, Msg: console.Text(err.Error()), Failure: hetzner.FailureOf(o.Err)})
			if hetzner.FailureOf(first) == nil {
				first = o.Err
			}
		}
	}
	fields := map[string]any{"hcloud_servers": servers, "changes": changes, "root_passwords": passwords}
	result := ansible.Result{Changed: len(changes) > 0, Fields: fields, Diffs: diffs(outcomes...)}
	if failures == nil {
		return result, nil
	}
	withFailure(fields, first)
	fields["failures"], fields["halted"] = failures, append([]string{}, halted...)
	return result, summarise(failures, halted, len(outcomes), result.Changed)
}

// summarise names each server that failed, and gives a cause that several share only once.
func summarise(failures []fleetFailure, halted []string, total int, changed bool) error {
	var causes []string
	names := map[string][]string{}
	for _, f := range failures {
		if names[f.Msg] == nil {
			causes = append(causes, f.Msg)
		}
		names[f.Msg] = append(names[f.Msg], f.Name)
	}
	lines := []string{fmt.Sprintf("%d of %d servers failed", len(failures), total)}
	if !changed {
		lines[0] += ", and nothing was changed"
	}
	for _, cause := range causes {
		lines = append(lines, strings.Join(names[cause], ", ")+": "+cause)
	}
	if halted != nil {
		lines = append(lines, "Not begun after that: "+strings.Join(halted, ", "))
	}
	return errors.New(strings.Join(lines, ". "))
}

// outcome is what became of one server.
type outcome struct {
	*converge.Outcome
	server *record // as it is now, or nil
}

func (o outcome) hasPassword() bool {
	return o.Password != "" || o.server != nil && o.Plan.Before == nil && len(o.Changes) > 0
}

func (o outcome) title() string {
	spec := specOf(o.Resource)
	if before, ok := o.Plan.Before.(*server.Outline); ok && spec.Name == "" {
		return before.Name
	}
	if o.server != nil && spec.Name == "" {
		return o.server.Name
	}
	return spec.Title()
}

func withFailure(fields map[string]any, err error) map[string]any {
	if failure := hetzner.FailureOf(err); failure != nil {
		fields["failure"] = failure
	}
	return fields
}

func diffs(outcomes ...outcome) []ansible.Diff {
	side := func(state any, name string) (any, string) {
		if outline, ok := state.(*server.Outline); ok {
			return outline, outline.Name
		}
		return struct{}{}, name + " (absent)"
	}
	var all []ansible.Diff
	// A plan that failed or was not begun does not say how the server is now.
	for _, o := range slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.Err != nil || len(o.Changes) == 0 }) {
		var diff ansible.Diff
		diff.Before, diff.BeforeHeader = side(o.Plan.Before, o.title())
		diff.After, diff.AfterHeader = side(o.Plan.After, o.title())
		all = append(all, diff)
	}
	return all
}
