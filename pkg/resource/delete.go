package resource

import (
	"context"
	"fmt"
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Holder is a server or a load balancer that uses a resource.
type Holder struct {
	*hetzner.Entry
	BySelector bool // only a label selector ties it
}

// InUse is the error for something that cannot be deleted because of its holders.
type InUse struct {
	What    string
	Holders []Holder
}

func (e InUse) Error() string {
	return fmt.Sprintf("%s cannot be deleted while it is used by %s", e.What, List(Texts(e.Holders, Holder.String)))
}

// Unwrap gives the code that Hetzner would.
func (e InUse) Unwrap() error { return hetzner.Refuse(hcloud.ErrorCodeResourceInUse, "%s", e.Error()) }

// HoldersOf describes records as holders.
func HoldersOf[T any](kind hetzner.Kind[T], records ...*T) (holders []Holder) {
	for _, record := range records {
		holders = append(holders, Holder{Entry: kind.Entry(record)})
	}
	return holders
}

// Stays returns the resource with that id if it outlasts the earlier plans, and holds is still true of it.
// The plan waits for those plans.
func Stays[T any](v *converge.View, kind hetzner.Kind[T], id int64, holds func(*T) bool) *T {
	after := converge.Await(v, kind, id)
	_, planned := converge.Planned(v, kind, id)
	if after == nil || planned && holds != nil && !holds(after) || v.Failed(kind.Name, id) {
		return nil
	}
	return after
}

// Refuse notes that holders, if there are any, keep the resource from being deleted.
func (d *Draft[T]) Refuse(holders ...Holder) {
	if holders != nil {
		d.Problem("", InUse{d.Entry().String(), holders})
	}
}

// CheckRelease reports whether the deletion may take the resource from all of the holders. If not, it is refused.
func (d *Draft[T]) CheckRelease(holders ...Holder) bool {
	var keeping []Holder
	for _, holder := range holders {
		if d.want.MayRelease == nil || !d.want.MayRelease(holder) {
			keeping = append(keeping, holder)
		}
	}
	d.Refuse(keeping...)
	return keeping == nil
}

func (d *Draft[T]) planDeletion(planner Planner[T]) {
	if d.Entry().Protected {
		d.Problem("", UnprotectFirst.For(hetzner.Refuse(hcloud.ErrorCodeProtected, "%s is protected against deletion", d.Entry())))
	}
	planner.Release(d)
	step := converge.Step{Change: Delete(d.kind, d.Address.ID), Effect: converge.Deletes}
	if d.LosesData {
		step.Effect |= converge.LosesData
	}
	d.Steps = append(d.Steps, step)
}

// Delete returns the change that deletes a resource.
func Delete[T any](kind hetzner.Kind[T], id int64) converge.Change {
	return deletion[T]{target[T]{kind, id}}
}

type deletion[T any] struct{ target[T] }

func (deletion[T]) String() string { return "delete" }

func (d deletion[T]) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	return j.Write(ctx, d)
}

func (d deletion[T]) Done(v *hetzner.View, ids *converge.IDs) bool { return d.in(v, ids) == nil }

func (d deletion[T]) Send(ctx context.Context, j *converge.Job) (converge.Sent, error) {
	return d.send(ctx, j, http.MethodDelete, "", nil)
}
