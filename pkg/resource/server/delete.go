package server

import (
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

func planDeletion(f facts, d *draft) error {
	if f.server == nil {
		// This is no failure: a playbook that has replaced the server must be able to run again.
		if f.nameOwner != nil {
			d.warn("no server has the id %d, so nothing is deleted; server %q has the id %d", *f.want.ID, f.nameOwner.Name, f.nameOwner.ID)
		}
		return nil
	}
	if err := checkSameServer(f); err != nil {
		return err
	}
	if f.server.Protection.Delete {
		return resource.UnprotectFirst.For(hetzner.Refuse(hcloud.ErrorCodeProtected, "server %q is protected against deletion", f.server.Name))
	}
	d.before = outline(f)
	d.Steps = []converge.Step{{Change: Deletion(f.server.ID), Effect: converge.Deletes | noteLostBackups(f, d)}}
	if writesToVolumes(f.server) {
		before := append([]converge.Step{targetOf(f).setLabel(ResumeLabel)}, stopSteps(f, d, nil)...)
		d.Steps = recoverWith(resumeStep(f, d), append(before, d.Steps...)...)
	}
	d.Steps = append(awaitPeers(f), d.Steps...)
	return nil
}

// checkSameServer refuses an id and a name that disagree before a disk is lost, as either may be the mistake.
func checkSameServer(f facts) error {
	if f.want.Name == "" || f.want.Name == f.server.Name {
		return nil
	}
	owner := "no server"
	if f.nameOwner != nil {
		owner = fmt.Sprint("server ", f.nameOwner.ID)
	}
	return fmt.Errorf("server %d is named %q, and %s is named %q; give only the id or only the name of the one to delete",
		f.server.ID, f.server.Name, owner, f.want.Name)
}

// Deletion deletes the server with this id, with no check and no shutdown.
type Deletion int64

func (Deletion) String() string { return "delete" }

// Make implements converge.Change.
func (d Deletion) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	return j.Write(ctx, d)
}

// Locks implements converge.Request.
func (d Deletion) Locks() converge.Address { return target{id: int64(d)}.Locks() }

// Done implements converge.Request.
func (d Deletion) Done(v *hetzner.View, _ *converge.IDs) bool {
	return hetzner.Servers.WithID(v, int64(d)) == nil
}

// Send implements converge.Request.
func (d Deletion) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	result, _, err := j.Client.Server.DeleteWithResult(ctx, &hcloud.Server{ID: int64(d)})
	if err != nil {
		return converge.Sent{}, err
	}
	return converge.Action(result.Action, nil, nil)
}
