package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hstage/hstage/pkg/kube/internal/apply/refusal"
	"github.com/hstage/hstage/pkg/kube/internal/apply/target"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

// Webhook returns the step that defines a webhook which the server could not call for s, if the input has it.
func (o Others) Webhook(s Step, err error) (Step, bool) {
	name := refusal.UnreachedWebhook(err)
	if _, crd := target.Parents(s.Ref); refusal.UnreachedConversion(err) {
		name = crd.Name
	}
	definer, found := o.webhooks[name]
	return definer, found && name != "" && s.Err == nil
}

// NeedsDeferred reports whether a step lives in, or reads, an object that has yet to get past a webhook.
func (o Others) NeedsDeferred(s Step) bool {
	if len(o.webhooks) == 0 || !s.Changed || s.Want == nil {
		return false
	}
	needed := o.parents(s)
	for _, use := range target.Uses(s.Want) {
		needed = append(needed, o.early[use.ID])
	}
	return slices.ContainsFunc(needed, func(other Step) bool { return other.Deferred })
}

// webhooks returns the names in a webhook configuration of the input, or that of a CRD with a conversion webhook.
func (s *Step) webhooks() (names []string) {
	if s.Want == nil || s.LeftOut != "" || !s.Is(kinds.CRD, kinds.MutatingWebhook, kinds.ValidatingWebhook) {
		return nil
	}
	if how, _, _ := unstructured.NestedString(s.Want.Object, "spec", "conversion", "strategy"); how == "Webhook" {
		return []string{s.Name}
	}
	items, _ := s.Want.Object["webhooks"].([]any)
	for _, item := range items {
		if webhook, ok := item.(map[string]any); ok {
			names = append(names, fmt.Sprint(webhook["name"]))
		}
	}
	return names
}
