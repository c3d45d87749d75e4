package file

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/schema"
)

// Kubernetes is the key kubernetes. Parse fills in its variables, and resolves its paths.
type Kubernetes struct {
	Context    string                       `yaml:"context" doc:"The kubeconfig's context. Required: the current one is never used."`
	Namespace  string                       `yaml:"namespace" doc:"For manifests that name none, and for the set's parent. It is made if missing. By default it is default, whatever the context says."`
	Manifests  config.List[Short[Manifest]] `yaml:"manifests" doc:"Applied and pruned as one set, which is named for the stage."`
	Autoscaler Autoscaler                   `yaml:"autoscaler" doc:"The autoscaler's file, or its keys. They may name this file's network, firewall, SSH key and placement groups."`
}

// Manifest is an entry of manifests.
type Manifest struct {
	Path      string `yaml:"path" doc:"A file, a folder or a URL. It may stand alone, in place of the map."`
	Recursive bool   `yaml:"recursive" doc:"Read the folder's subfolders too."`
	Kustomize string `yaml:"kustomize" doc:"In place of path: the folder of a kustomization."`
}

// Autoscaler is where the autoscaler's keys are. They are decoded only where Kubernetes is linked.
type Autoscaler struct {
	path string
	keys *config.Value
}

// UnmarshalConfig implements config.Unmarshaler.
func (a *Autoscaler) UnmarshalConfig(v config.Value) {
	if v.IsMap() {
		a.keys = &v
	} else if v.Decode(&a.path); a.path == "" {
		v.Errorf("is empty; name the autoscaler's file, or remove the key")
	}
}

// Schema implements schema.Custom.
func (Autoscaler) Schema(schema.Schema) schema.Schema {
	return schema.Either(schema.Text(), schema.Schema{"type": "object"})
}

// Source returns the autoscaler's file, or else its keys in this one.
func (a Autoscaler) Source() (path string, keys *config.Value) { return a.path, a.keys }

// HasCluster reports whether the file has the kubernetes key.
func (f *File) HasCluster() bool { return f.Kubernetes != nil }

// HasAutoscaler reports whether the file has an autoscaler.
func (f *File) HasAutoscaler() bool { return f.HasCluster() && f.Kubernetes.Autoscaler != Autoscaler{} }

// ManifestPath returns where the file has one of its manifests.
func ManifestPath(index int) string { return fmt.Sprintf("kubernetes.manifests[%d]", index) }

// remote matches a URL, and kustomize's other ways to name a repository.
var remote = regexp.MustCompile(`^(\w+://|git@|github\.com[/:])`)

func (f *File) completeKubernetes() {
	k := f.Kubernetes
	if k == nil {
		return
	}
	locate := func(path, text string) string {
		if text = f.expand(nil, path, text); remote.MatchString(text) {
			return text
		}
		return f.source.Resolve(text)
	}
	if k.Context = f.expand(nil, "kubernetes.context", k.Context); k.Context == "" {
		f.Errorf("kubernetes.context", "name the kubeconfig's context, as a stage never goes to whichever is current")
	}
	if k.Namespace = f.expand(nil, "kubernetes.namespace", k.Namespace); k.Namespace == "" && f.source.Has("kubernetes.namespace") {
		f.Errorf("kubernetes.namespace", "it is empty; give it a value, or remove it")
	}
	for i := range k.Manifests {
		m, path := &k.Manifests[i].Value, ManifestPath(i)
		if (m.Path == "") == (m.Kustomize == "") {
			f.Errorf(path, "give one of path and kustomize")
		}
		m.Path, m.Kustomize = locate(path, m.Path), locate(path, m.Kustomize)
	}
	k.Autoscaler.path = locate("kubernetes.autoscaler", k.Autoscaler.path)
}

// Fill fills in the stage's variables, and leaves any other ${...} as it is, since the text may be a script.
func (f *File) Fill(text string) string { return strings.ReplaceAll(text, "${stage}", f.Stage) }

// Reference returns the name of the network, firewall or placement group that has a key in this file, or the
// fingerprint of such an SSH key. Any other text stays as it is.
func (f *File) Reference(kind, text string) string {
	r := Resource{Kind: kind, Path: config.Join(kind+"s", text)}
	if !f.source.Mentions(r.Path) {
		return text
	}
	if kind == hetzner.SSHKeys.Name {
		// A copy takes the problems: whoever needs the key's file reports them.
		quiet := &File{source: &config.File{Name: f.source.Name}}
		return cmp.Or(newLister(quiet).publicKey(r, f.SSHKeys[text]).Fingerprint, text)
	}
	name := map[string]string{
		hetzner.Networks.Name: f.Networks[text].Name, hetzner.Firewalls.Name: f.Firewalls[text].Name, hetzner.PlacementGroups.Name: f.PlacementGroups[text].Name,
	}[kind]
	return cmp.Or(f.Fill(name), f.Stage+"-"+text)
}
