package module

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/pkg/textfile"
)

func load(ctx context.Context, task *ansible.Task) ([]manifest.Object, error) {
	args := task.Args
	files, err := paths(args.Raw("file"))
	switch kustomize := args.String("kustomize"); {
	case err != nil:
		return nil, err
	case args.Given("template"):
		return nil, errors.New("template is rendered by the collection, so name the module hstage.hcloud.kube_setup, or give definition a template lookup")
	case len(files) > 0 && args.Given("definition"):
		return nil, errors.New("parameters are mutually exclusive: file|definition")
	case kustomize != "" && args.Given("definition"):
		return nil, errors.New("parameters are mutually exclusive: kustomize|definition")
	case len(files) > 0 || kustomize != "":
		return manifest.Load(ctx, manifest.Input{Paths: files, Recursive: args.Bool("recursive"), Kustomize: kustomize, Stdin: strings.NewReader("")})
	case !args.Given("definition"):
		return nil, errors.New("missing required arguments: file (or definition, template or kustomize)")
	}
	if hasBooleanKey(args.Raw("definition")) {
		task.Warn(`definition has a key "true" or "false", which is what YAML makes of a bare on, off, yes or no; quote such a key`)
	}
	var parser manifest.Parser
	if err := addDefinition(&parser, "definition", args.Raw("definition")); err != nil {
		return nil, err
	}
	objects, err := parser.Objects()
	if err == nil && len(objects) == 0 {
		err = errors.New("no objects in definition")
	}
	return objects, err
}

// paths reads file. It is no list option, since Ansible would split one path or URL at its commas.
func paths(file any) (all []string, _ error) {
	items, isList := file.([]any)
	if !isList && file != nil && file != "" {
		items = []any{file}
	}
	for _, item := range items {
		switch item.(type) {
		case nil, []any, map[string]any:
			return nil, errors.New("file must be a path or a URL, or a list of these; objects go under definition")
		}
		all = append(all, ansible.ExpandPath(ansible.Text(item)))
	}
	return all, nil
}

func addDefinition(parser *manifest.Parser, name string, value any) error {
	switch value := value.(type) {
	case string:
		text, err := textfile.Decode([]byte(value), name) // Ansible's file lookup leaves a byte order mark in
		if err != nil {
			return err
		}
		return parser.Add(name, text)
	case []any:
		for i, item := range value {
			if err := addDefinition(parser, fmt.Sprintf("%s[%d]", name, i), item); err != nil {
				return err
			}
		}
		return nil
	default:
		text, err := console.JSON(value, "")
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return parser.AddGenerated(name, "", text)
	}
}

func hasBooleanKey(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, hasBooleanKey)
	case map[string]any:
		for key, item := range value {
			if key == "true" || key == "false" || hasBooleanKey(item) {
				return true
			}
		}
	}
	return false
}
