package apply

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
)

// target is one object on its way through a run. Only the worker that has it writes to it; workers
// of later phases may read it.
type target struct {
	api.Ref
	source *manifest.Object // nil for one to prune
	want   *api.Object
	choice strategy.Choice
	served bool      // the cluster had its resource when the run began
	needs  []*target // its Namespace and its CRD, where the input has them

	live *api.Object
	err  error // why live is unknown

	outcome
}

type outcome struct {
	action        Action
	notes         []string
	changed       bool
	before, after *api.Object
}

// unconfirmedWrite is a failure after which the object may have changed as planned.
type unconfirmedWrite struct {
	outcome
	cause error
}

// doubting marks the error of a write if no reply has told whether it was made.
func doubting(planned outcome, err error) error {
	if !api.Uncertain(err) {
		return err
	}
	return &unconfirmedWrite{planned, err}
}

func (u *unconfirmedWrite) Error() string {
	return fmt.Sprintf("perhaps %s, but not confirmed: %s", u.action, u.cause)
}

func (u *unconfirmedWrite) Unwrap() error { return u.cause }

// identity tells objects apart, whatever their version.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(ref api.Ref) identity { return identity{ref.GroupKind(), ref.Namespace, ref.Name} }

func (t *target) is(kind schema.GroupKind) bool { return t.GroupKind() == kind }

// fresh reports whether this run made the object anew, or a dry run would.
func (t *target) fresh() bool { return t.action == Created || t.action == Recreated }

func (t *target) note(text string) {
	if text != "" {
		t.notes = append(t.notes, text)
	}
}

func (t *target) fail(reason string) {
	if t.changed && t.action != "" {
		reason = string(t.action) + ", but " + reason
	}
	t.action, t.notes = Failed, []string{reason}
}

func (t *target) result() Result {
	result := Result{
		Ref: t.Ref, Source: t.source, Strategy: t.choice.Strategy, phase: t.phase(),
		Action: cmp.Or(t.action, Skipped), Message: strings.Join(t.notes, "; "), Changed: t.changed,
	}
	if t.action == "" && result.Message == "" {
		result.Message = "the run ended before its turn"
	}
	if t.Name == "" {
		result.Name = t.want.GetGenerateName()
	}
	if t.changed {
		result.Before, result.After = fields.Content(t.before, t.Resource), fields.Content(t.after, t.Resource)
	}
	return result
}
