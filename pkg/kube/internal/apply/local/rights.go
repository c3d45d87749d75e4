package local

import (
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/parallel"
)

var (
	writeVerbs = sets.New("*", "create", "update", "patch", "delete", "deletecollection")
	// The objects of these groups are questions, which are created and never stored.
	reviewGroups = sets.New(authenticationv1.GroupName, authorizationv1.GroupName)
)

// readsOnly reports whether the user may write nothing, in the namespaces or across the cluster.
func readsOnly(ctx context.Context, client *api.Client, namespaces []string) (bool, error) {
	namespaces = sets.List(sets.New(namespaces...).Insert(client.Namespace).Delete(""))
	writes := make([]bool, len(namespaces))
	err := parallel.Each(namespaces, parallel.Requests, func(i int, namespace string) (err error) {
		writes[i], err = mayWriteIn(ctx, client, namespace)
		return err
	})
	return !slices.Contains(writes, true), err
}

func mayWriteIn(ctx context.Context, client *api.Client, namespace string) (bool, error) {
	question := &api.Object{Object: map[string]any{"spec": map[string]any{"namespace": namespace}}}
	question.SetGroupVersionKind(api.RulesReviews.GroupVersionKind)
	answer, err := client.Create(ctx, api.RulesReviews.In("", ""), question, api.DryRun)
	if apierrors.IsForbidden(err) { // the user may not even create a question
		return false, nil
	}
	if err != nil {
		return false, err
	}
	rights := api.As[authorizationv1.SelfSubjectRulesReview](answer).Status
	return rights.Incomplete || slices.ContainsFunc(rights.ResourceRules, func(rule authorizationv1.ResourceRule) bool {
		return writeVerbs.HasAny(rule.Verbs...) && !reviewGroups.HasAll(rule.APIGroups...)
	}), nil
}
