package api

import (
	"cmp"
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Delete deletes the object that has this uid, never a successor, and with a version only that state
// of it. It returns the object if that is still there, and nil if it has gone.
func (c *Client) Delete(ctx context.Context, ref Ref, uid types.UID, version string, dependents metav1.DeletionPropagation, mode Mode) (*Object, error) {
	if dependents == metav1.DeletePropagationBackground {
		dependents = cmp.Or(c.Settings.Cascade, dependents)
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &dependents, GracePeriodSeconds: c.Settings.GracePeriod}
	if version != "" {
		options.Preconditions.ResourceVersion = &version
	}
	if mode == DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return nil, err
	}
	left, err := c.object(ctx, idempotent.in(mode), func() *rest.Request {
		return inMode(c.rest.Delete().AbsPath(ref.path()).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body), mode)
	})
	if apierrors.IsNotFound(err) || (err == nil && left.GetDeletionTimestamp() == nil) {
		return nil, nil
	}
	if apierrors.IsConflict(err) || Uncertain(err) {
		if now, getErr := c.Get(ctx, ref); getErr == nil && (now == nil || now.GetUID() != uid) {
			return nil, nil
		} else if getErr == nil && now.GetDeletionTimestamp() != nil {
			return now, nil
		}
	}
	return left, err
}
