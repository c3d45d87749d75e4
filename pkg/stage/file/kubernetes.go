package file

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/schema"
)

// Kubernetes is the key kubernetes. Parse completes it, but for the manifests and the images, which only up needs.
type Kubernetes struct {
	Context    string                       `yaml:"context" doc:"The kubeconfig's context. Required: the current one is never used."`
	Namespace  string                       `yaml:"namespace" doc:"For manifests that name none, and for the set's parent. It is made if missing. By default it is default, whatever the context says."`
	Manifests  config.List[Short[Manifest]] `yaml:"manifests" doc:"Applied and pruned as one set, which is named for the stage."`
	Images     Images                       `yaml:"images" doc:"Changes the manifests' images, as in a kustomization. A map from a name to its tag will do too."`
	Autoscaler Autoscaler                   `yaml:"autoscaler" doc:"The autoscaler's file, or its keys. They may name this file's network, firewall, SSH key and placement groups."`
}

// Manifest is an entry of manifests.
type Manifest struct {
	Path      string `yaml:"path" doc:"A file, a folder or a URL. It may stand alone, in place of the map."`
	Recursive bool   `yaml:"recursive" doc:"Read the folder's subfolders too."`
	Kustomize string `yaml:"kustomize" doc:"In place of path: the folder of a kustomization."`
}

// Image is an entry of images.
type Image struct {
	Name    string `yaml:"name" required:"true" doc:"As the manifests have it, without a tag."`
	NewName string `yaml:"newName" doc:"Replaces the name."`
	NewTag  string `yaml:"newTag" doc:"Replaces the tag, and any digest."`
	Digest  string `yaml:"digest" doc:"Replaces the digest, and any tag."`
}

// Images is the key images.
type Images []Image

// UnmarshalConfig implements config.Unmarshaler.
func (i *Images) UnmarshalConfig(v config.Value) {
	if !v.IsMap() {
		v.Decode((*[]Image)(i))
		return
	}
	var tags map[string]string
	v.Decode(&tags)
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		*i = append(*i, Image{Name: name, NewTag: tags[name]})
	}
}

// Schema implements schema.Custom.
func (Images) Schema(list schema.Schema) schema.Schema {
	return schema.Either(list, schema.Of(map[string]string{}))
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
	if k.Context = f.expand(nil, "kubernetes.context", k.Context); k.Context == "" {
		f.Errorf("kubernetes.context", "name the kubeconfig's context, as a stage never goes to whichever is current")
	}
	if k.Namespace = f.expand(nil, "kubernetes.namespace", k.Namespace); k.Namespace == "" && f.source.Has("kubernetes.namespace") {
		f.Errorf("kubernetes.namespace", "it is empty; give it a value, or remove it")
	}
	k.Autoscaler.path = f.locate("kubernetes.autoscaler", k.Autoscaler.path)
}

func (f *File) locate(path, text string) string {
	if text = f.expand(nil, path, text); remote.MatchString(text) {
		return text
	}
	return f.source.Resolve(text)
}

// Manifests returns those of a file with a cluster, and records their problems.
func (f *File) Manifests() (all []Manifest) {
	for i, entry := range f.Kubernetes.Manifests {
		m, path := entry.Value, ManifestPath(i)
		if (m.Path == "") == (m.Kustomize == "") {
			f.Errorf(path, "give one of path and kustomize")
		}
		all = append(all, Manifest{f.locate(path, m.Path), m.Recursive, f.locate(path, m.Kustomize)})
	}
	return all
}

// ImagePath returns where the file has one of its images.
func ImagePath(index int) string { return fmt.Sprintf("kubernetes.images[%d]", index) }

// Images returns those of a file with a cluster, and records their problems.
func (f *File) Images() (all []Image) {
	for i, image := range f.Kubernetes.Images {
		for _, text := range []*string{&image.Name, &image.NewName, &image.NewTag, &image.Digest} {
			*text = f.expand(nil, ImagePath(i), *text)
		}
		if image.Name == "" || image.NewName+image.NewTag+image.Digest == "" {
			f.Errorf(ImagePath(i), "give a name, and one or more of newName, newTag and digest")
		} else if image.NewTag != "" && !imageTag.MatchString(image.NewTag) {
			f.Errorf(ImagePath(i), "%q is no tag; one has at most 128 letters, digits and -_.", image.NewTag)
		}
		all = append(all, image)
	}
	return all
}

var imageTag = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// HasAgents reports whether a group joins the cluster.
func (f *File) HasAgents() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.Servers)), func(g Group) bool { return g.Join })
}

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
