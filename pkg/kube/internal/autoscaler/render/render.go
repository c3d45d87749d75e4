// Package render turns the autoscaler's file into Kubernetes objects. It does no I/O, and the same
// Setup gives the same bytes.
package render

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/release"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// The label that tells our objects from another tool's.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "hstage"
)

// Setup is a valid file with a value for all that it leaves open.
type Setup struct {
	File *spec.File

	Token      string // k3s'
	Registries string
	Files      []cloudinit.File

	Network, Firewall, SSHKey int64                     // 0 for none
	Images                    map[spec.Image]spec.Image // what is rendered in place of the file's
	Autoscaler                release.Version
	K3sVersion, K3sChannel    string
	IPFamilies                []string // none means IPv4

	// HetznerToken, if known, only goes into a checksum, so that a new one restarts the autoscaler.
	HetznerToken string
	// Salt is a secret that keys the checksums, and is stored in the config. Without it they cover no secret.
	Salt string
}

// Objects returns the ServiceAccount, the roles and their bindings, the Secret and the Deployment.
func (s Setup) Objects() ([]*unstructured.Unstructured, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{
		TypeMeta: kind("v1", "Secret"), ObjectMeta: s.meta(spec.ConfigSecret),
		Type: corev1.SecretTypeOpaque, Data: map[string][]byte{s.configKey(): config},
	}
	objects := s.access()
	if stage := s.File.Stage(); stage != nil {
		objects = append(objects, &corev1.ConfigMap{TypeMeta: kind("v1", "ConfigMap"), ObjectMeta: s.meta(spec.StageConfigMap), Data: map[string]string{"stage": stage.Stage}})
	}
	return convert(append(objects, secret, s.deployment(config))...)
}

// TokenSecret returns the Secret with the Hetzner token, after its Namespace if that is wanted too.
// Neither is labelled as ours: the cloud controller may come to depend on them.
func (s Setup) TokenSecret(withNamespace bool) ([]*unstructured.Unstructured, error) {
	a := s.File.Autoscaler
	var objects []any
	if withNamespace {
		objects = append(objects, &corev1.Namespace{TypeMeta: kind("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}})
	}
	return convert(append(objects, &corev1.Secret{
		TypeMeta: kind("v1", "Secret"), ObjectMeta: metav1.ObjectMeta{Name: a.TokenSecret.Name, Namespace: a.Namespace},
		Type: corev1.SecretTypeOpaque, Data: map[string][]byte{a.TokenSecret.Key: []byte(s.HetznerToken)},
	})...)
}

func (s Setup) configKey() string {
	if s.Autoscaler.ReadsConfigFile() {
		return "config.json"
	}
	return "config.base64"
}

func (s Setup) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: s.File.Autoscaler.Namespace, Labels: labels()}
}

func labels() map[string]string {
	return map[string]string{"app": spec.Name, "app.kubernetes.io/name": spec.Name, ManagedByLabel: ManagedBy}
}

func kind(apiVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: name}
}

func convert(typed ...any) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, len(typed))
	for i, object := range typed {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		dropEmpty(fields)
		objects[i] = &unstructured.Unstructured{Object: fields}
	}
	return objects, nil
}

// dropEmpty removes the empty maps that Go's structs leave, which would claim fields that we do not set.
func dropEmpty(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			dropEmpty(item)
			if inner, isMap := item.(map[string]any); isMap && len(inner) == 0 {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			dropEmpty(item)
		}
	}
}
