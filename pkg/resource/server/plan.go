package server

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Plan works out the steps that take the server to s, and refuses what Hetzner would refuse halfway.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	f := facts{want: s, now: time.Now()}
	if s.ID != nil {
		f.server = hetzner.Servers.WithID(v.View, *s.ID)
	} else {
		f.server = hetzner.Servers.Named(v.View, s.Name)
	}
	readAhead(v.View, s)
	none := converge.Plan{Address: addressOf(f)}
	var problems converge.Problems
	switch {
	case !v.Complete():
		return none, nil
	case f.server != nil && inTransition(f.server):
		return none, converge.Busy{Reason: fmt.Sprintf("server %q is still %s", f.server.Name, f.server.Status)}
	case f.server == nil && s.State != Absent && s.ID != nil:
		return none, hetzner.Servers.Missing(fmt.Sprint(*s.ID))
	case f.server == nil && s.State != Absent:
		problems.Add("", checkCreatable(s))
	case f.server != nil && (hasLabel(f.server, ResumeLabel) || hasLabel(f.server, HaltLabel) || s.since != nil || s.Replace != nil):
		f.history = historyOf(v.View, f.server.ID)
	}
	if problems.Add("", observe(v, &f)); !v.Complete() {
		return none, nil
	}
	if problems != nil {
		problems.Add("private_networks", claimAddresses(f, &draft{})) // it needs no other fact
		return none, problems
	}
	plan, err := decide(f)
	// The record does not show a running action, and asking costs a request: only a plan with actions of its own does.
	if f.history == nil && f.server != nil && slices.ContainsFunc(plan.Steps, startsAction) {
		f.history = historyOf(v.View, f.server.ID)
		plan, err = decide(f)
	}
	if slices.ContainsFunc(f.history, hetzner.Running) {
		return none, converge.Busy{Reason: fmt.Sprintf("an action is still running on server %q", f.server.Name)}
	}
	return plan, err
}

func startsAction(step converge.Step) bool {
	request, _ := step.Change.(request)
	_, isUpdate := request.action.(update)
	return !isUpdate && step.Effect&converge.Deletes == 0
}

func addressOf(f facts) converge.Address {
	switch {
	case f.server != nil:
		return converge.Address{Kind: hetzner.Servers.Name, ID: f.server.ID}
	case f.want.ID != nil || f.want.Name == "":
		return converge.Address{}
	}
	return converge.Address{Kind: hetzner.Servers.Name, ID: converge.PlannedID(hetzner.Servers.Name, f.want.Name)}
}

// decide makes the plan from the facts alone.
func decide(f facts) (converge.Plan, error) {
	d := &draft{Plan: converge.Plan{Address: addressOf(f)}}
	var err error
	switch f.attachments, err = chooseAddresses(f); {
	case err != nil:
	case f.want.State == Absent:
		err = planDeletion(f, d)
	case f.server == nil:
		err = planCreation(f, d)
	default:
		err = planUpdate(f, d)
	}
	if err == nil && f.server != nil && f.server.Locked && len(d.Changes()) > 0 {
		err = hetzner.Refuse(hcloud.ErrorCodeLocked, "Hetzner has locked server %q, so it cannot be changed; ask its support why", f.server.Name)
	}
	if err != nil {
		return converge.Plan{Address: d.Address}, err
	}
	if d.before != nil {
		d.Before = d.before
	}
	if d.after != nil {
		d.After, d.Record = d.after, record(f, d)
	}
	d.Remaining, d.Turns, d.Secret = remaining(f), f.want.Turns, *cmp.Or(f.want.UserData, new(""))
	return d.Plan, nil
}

// remaining returns what is wanted of a server once the run has begun on it: a server that vanishes is not made
// anew, and a restart or a rebuild counts whoever did it.
func remaining(f facts) Spec {
	s := f.want
	s.Peers, s.peers = nil, f.peers
	s.Networks = s.Networks[:0:0] // nil stays nil
	for _, a := range f.attachments {
		s.Networks = append(s.Networks, a.Attachment)
	}
	if f.server == nil {
		if s.isNew = true; s.State == Present || s.State == Restarted || s.State == Rebuild {
			s.State = Started
		}
		return s
	}
	if s.Name == f.server.Name {
		s.Name = ""
	}
	s.ID, s.since = &f.server.ID, new(f.history.newest())
	return s
}

// draft is a plan while its topics add to it.
type draft struct {
	converge.Plan
	before, after *Outline
	location      *hcloud.Location // where a new server is likely to be, or nil

	// The edits of an update, in the order that they are made around its one stop.
	early   []edit // with the power as it is
	offline []edit // while the server is off
	disk    []edit // resize and rebuild, after which Hetzner may have started it
	late    []edit // once the power is as it should be; what cannot be undone is last

	needsOff action // the first that Hetzner refuses on a running server
}

// edit is an action with what a plan knows about it.
type edit struct {
	action
	effect converge.Effect
	undo   action // puts back what was taken away to make room for it, should it fail
}

// A topic adds to a draft what one option of the Spec asks for.
type topic struct {
	key  string
	plan func(facts, *draft) error
}

// add returns the problems of all the topics.
func (d *draft) add(f facts, topics []topic) error {
	var problems converge.Problems
	for _, topic := range topics {
		claimed := len(d.Claims)
		problems.Add(topic.key, topic.plan(f, d))
		for i := claimed; i < len(d.Claims); i++ {
			d.Claims[i].Key = topic.key
		}
	}
	return problems.Err()
}

func (d *draft) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Errorf(format, args...))
}

func (d *draft) claim(code hcloud.ErrorCode, format string, args ...any) {
	d.Claims = append(d.Claims, converge.Claim{What: fmt.Sprintf(format, args...), Code: code})
}

// claimRoom takes one of a limited number of places for servers.
func (d *draft) claimRoom(code hcloud.ErrorCode, place string, present, limit int) {
	d.Claims = append(d.Claims, converge.Claim{
		What: place, Code: code, Room: limit - present,
		Excess: fmt.Sprintf("%s would hold more than %d servers, which is Hetzner's limit", place, limit),
	})
}

// mustBeOff notes an action that needs the server off.
func (d *draft) mustBeOff(a action) {
	if d.needsOff == nil {
		d.needsOff = a
	}
}
