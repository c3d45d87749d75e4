package resource

import (
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// PlanPart plans one part of a resource that exists, such as a route of a network. whole gives the diff.
func PlanPart[T any](v *converge.View, kind hetzner.Kind[T], id int64, whole Planner[T], update func(*Draft[T])) (converge.Plan, error) {
	return Plan(v, kind, Identity{ID: id}, part[T]{whole, update})
}

type part[T any] struct {
	Planner[T]
	update func(*Draft[T])
}

func (p part[T]) Update(d *Draft[T]) { p.update(d) }

// ListIfSeveral reads a whole kind where count lookups would each take a request.
func ListIfSeveral[T any](v *hetzner.View, kind hetzner.Kind[T], count int) {
	if count > 1 {
		kind.Preload(v)
	}
}
