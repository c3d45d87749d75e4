// Package install puts the autoscaler into a cluster, in place of kube-hetzner's if that is there.
package install

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/apply/local"
	"github.com/hstage/hstage/pkg/kube/internal/apply/write"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/kube/internal/fields"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/status"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/redact"
	"github.com/hstage/hstage/pkg/yamlsyntax"
)

// controllerLag is how long the Deployment controller gets to notice a change.
const controllerLag = 10 * time.Second

// Apply applies the objects, and then deletes the ReplicaSets that reveal secrets. Its report can be shown
// through package diff. A run that is cut off is finished by the next.
func Apply(ctx context.Context, plan Plan, options apply.Options) (apply.Report, error) {
	wait := options.Wait && !options.DryRun
	options.Wait = false // the Pod is ready long before the autoscaler has shown that it works
	report, err := applyObjects(ctx, plan, options)
	if err == nil && wait {
		err = status.Await(ctx, plan.facts.Client, plan.facts.File.Autoscaler, options)
	}
	return report, err
}

func applyObjects(ctx context.Context, plan Plan, options apply.Options) (apply.Report, error) {
	client, file := plan.facts.Client, plan.facts.File
	objects, err := plan.objects()
	if err != nil {
		return apply.Report{}, err
	}
	var rotated []apply.Result
	if plan.rotatesHetznerToken {
		result, err := rotateHetznerToken(ctx, plan.facts, options.DryRun)
		if rotated = append(rotated, result); err != nil {
			return apply.Report{Results: rotated}, err
		}
	}
	// A plain apply would leave a predecessor's inline config, which overrides ours.
	options.Policy.Overrides = []strategy.Override{{Kind: "Deployment", Strategy: strategy.Replace}, {Kind: "Secret", Strategy: strategy.Replace}}
	options.TakeOverFrom = plan.predecessors()
	report, err := apply.Run(ctx, client, input(file, objects), options)
	for _, result := range report.Results {
		maskDeployment(result.Before)
		maskDeployment(result.After)
	}
	if report.Results = append(rotated, report.Results...); err != nil {
		return report, err
	}

	old, err := revealingReplicaSets(ctx, client, file.Autoscaler.Namespace, options.DryRun)
	if err != nil {
		return report, fmt.Errorf("looking for ReplicaSets that hold an old token: %w", err)
	}
	if len(old) == 0 {
		return report, nil
	}
	deleted, err := apply.Delete(ctx, client, input(file, old), options)
	report.Warnings = deleted.Warnings // the client's, so the earlier ones are among them
	for _, result := range deleted.Results {
		if result.Before = nil; result.Action == apply.Deleted {
			result.Message = "holds a token, or an unsalted checksum of one"
		}
		report.Results = append(report.Results, result)
	}
	return report, err
}

// rotateHetznerToken patches one key. An apply could remove the Secret's other keys, which the cloud controller reads.
func rotateHetznerToken(ctx context.Context, facts *gather.Facts, dryRun bool) (apply.Result, error) {
	settings := facts.File.Autoscaler
	content := func(token string) map[string]any {
		return map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": settings.TokenSecret.Name},
			"data": map[string]any{settings.TokenSecret.Key: base64.StdEncoding.EncodeToString([]byte(token))},
		}
	}
	ref := api.Secrets.In(settings.Namespace, settings.TokenSecret.Name)
	request := write.Set{Ref: ref, Path: fields.At("data", settings.TokenSecret.Key), Value: base64.StdEncoding.EncodeToString([]byte(facts.HetznerToken))}
	var err error
	if dryRun {
		_, err = local.NewCluster(ctx, facts.Client, ref.Namespace).Try(ctx, request)
	} else {
		_, err = request.Send(ctx, facts.Client, api.ForReal)
	}
	if err != nil && ctx.Err() != nil && !api.Uncertain(err) {
		return apply.Result{Ref: ref, Action: apply.Skipped, Message: "interrupted"}, context.Cause(ctx)
	}
	if err != nil {
		message := redact.Secrets(err.Error(), secret.Mask, facts.HetznerToken, base64.StdEncoding.EncodeToString([]byte(facts.HetznerToken)))
		return apply.Result{Ref: ref, Action: apply.Failed, Changed: api.Uncertain(err), Message: message}, fmt.Errorf("%s: %s", ref, message)
	}
	return apply.Result{
		Ref: ref, Action: apply.Updated, Changed: true, Before: content(facts.SecretToken()), After: content(facts.HetznerToken),
		Message: "restart the other workloads that read it, such as the cloud controller",
	}, nil
}

func input(file *spec.File, objects []*unstructured.Unstructured) []manifest.Object {
	list := make([]manifest.Object, len(objects))
	for i, object := range objects {
		list[i] = manifest.Object{Unstructured: *object, Position: yamlsyntax.Position{File: file.Name()}}
	}
	return list
}

func revealingReplicaSets(ctx context.Context, client *api.Client, namespace string, dryRun bool) ([]*unstructured.Unstructured, error) {
	typed, err := kubernetes.NewForConfig(client.Config)
	if err != nil {
		return nil, err
	}
	var sets *appsv1.ReplicaSetList
	if err := api.Retry(ctx, func() (err error) {
		sets, err = typed.AppsV1().ReplicaSets(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(render.Selector())})
		return err
	}); err != nil {
		return nil, err
	}
	var old []*unstructured.Unstructured
	for _, set := range sets.Items {
		if owner := metav1.GetControllerOf(&set); (owner == nil || owner.Name == spec.Name) && revealsSecret(set.Spec.Template) {
			old = append(old, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": map[string]any{"name": set.Name, "namespace": namespace},
			}})
		}
	}
	if len(old) == 0 || dryRun {
		return old, nil
	}
	// A controller that has yet to see the new template would make its ReplicaSet for the old one again.
	_, err = api.Poll(ctx, controllerLag, func() (bool, error) {
		deployment, err := typed.AppsV1().Deployments(namespace).Get(ctx, spec.Name, metav1.GetOptions{})
		return err == nil && deployment.Status.ObservedGeneration >= deployment.Generation, nil
	})
	return old, err
}

func revealsSecret(pod corev1.PodTemplateSpec) bool {
	for key, value := range pod.Annotations {
		if render.IsUnsalted(key, value) {
			return true
		}
	}
	secretVariables := []string{render.ConfigVariable, render.UserDataVariable, render.TokenVariable}
	return slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Value != "" && slices.Contains(secretVariables, v.Name) })
	})
}

// maskDeployment hides, in place, unsalted checksums and the value of each variable that may be secret.
func maskDeployment(value any) {
	switch value := value.(type) {
	case map[string]any:
		if name, isVariable := value["name"].(string); isVariable && value["value"] != nil && !slices.Contains(render.PublicVariables, name) {
			value["value"] = secret.Mask
		}
		delete(value, corev1.LastAppliedConfigAnnotation)
		for key, item := range value {
			if text, _ := item.(string); render.IsUnsalted(key, text) {
				value[key] = secret.Mask
			}
			maskDeployment(item)
		}
	case []any:
		for _, item := range value {
			maskDeployment(item)
		}
	}
}
