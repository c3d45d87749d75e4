package manifest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/internal/redact"
)

// quotedContent matches where kustomize's errors quote an object, a patch, a generator's literal,
// or a piece of a password that keeps its URL from being parsed.
var quotedContent = regexp.MustCompile("(?s)(map\\[|\\{|`|patch: |literal source|patch from|unknown anchor|invalid port|invalid URL escape).*")

func loadKustomization(ctx context.Context, folder string) ([]Object, error) {
	name := withoutCredentials(folder)
	guard := newGuard()
	built, err := guard.build(ctx, folder)
	if err != nil && guard.refusal != nil {
		return nil, fmt.Errorf("kustomization %s: %w", name, guard.refusal)
	}
	if err != nil {
		reason := quotedContent.ReplaceAllString(redact.URLs(strings.ReplaceAll(err.Error(), folder, name)), "$1 ... (cut, as it may hold a secret)")
		return nil, fmt.Errorf("kustomization %s: %s", name, strings.Join(strings.Fields(reason), " "))
	}
	var objects []Object
	for _, resource := range built.Resources() {
		keysAsText(resource.YNode())
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("kustomization %s: %s cannot be written as JSON; does it hold .inf or .nan?", name, resource.CurId())
		}
		found, err := ParseGenerated(name, text)
		if err != nil {
			return nil, fmt.Errorf("%w (in %s %s)", err, resource.GetKind(), resource.GetName())
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// keysAsText mends keys such as 9000 that kustomize has added, and then cannot write as JSON.
func keysAsText(node *kyaml.Node) {
	for i, child := range node.Content {
		if node.Kind == kyaml.MappingNode && i%2 == 0 && child.Value != "<<" {
			child.Tag = kyaml.NodeTagString
		}
		keysAsText(child)
	}
}

var (
	defaultTransport sync.Mutex // held while it is swapped
	plainTransport   = http.DefaultTransport
)

// build runs kustomize with all that it reads passing through the guard. It takes no HTTP client, so
// the default one's transport is swapped meanwhile; no other part of hstage uses that.
func (g *guard) build(ctx context.Context, folder string) (built resmap.ResMap, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as for a comma in a name
			err = fmt.Errorf("kustomize cannot build it: %v", cause)
		}
	}()
	defaultTransport.Lock()
	defer defaultTransport.Unlock()
	defer func(before http.RoundTripper) { http.DefaultTransport = before }(http.DefaultTransport)
	http.DefaultTransport = downloader{ctx, plainTransport, g.read}
	return krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(guardedDisk{filesys.MakeFsOnDisk(), ctx, g}, folder)
}

type guardedDisk struct {
	filesys.FileSystem
	ctx   context.Context
	guard *guard
}

func (d guardedDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	dir, name, err := d.FileSystem.CleanedAbs(path)
	d.guard.asked[dir.Join(name)] = path
	return dir, name, err
}

func (d guardedDisk) ReadFile(path string) ([]byte, error) {
	file, err := console.Await(d.ctx, func() (*os.File, error) { return os.Open(path) }) // a named pipe waits here
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer context.AfterFunc(d.ctx, func() { file.Close() })()
	return d.guard.read(path, file)
}
