package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/internal/textfile"
)

// Input says where the objects are.
type Input struct {
	Paths     []string // files, folders, URLs, and "-" for Stdin
	Recursive bool
	Kustomize string // a folder with a kustomization
	Stdin     io.Reader
}

// Load reads all of the input, in order. Its error lists every fault, and input without an object is one.
func Load(ctx context.Context, in Input) ([]Object, error) {
	var objects []Object
	var errs []error
	parser := new(Parser)
	add := func(found []Object, err error) {
		objects, errs = append(objects, found...), append(errs, err)
	}
	for _, path := range in.Paths {
		switch {
		case path == "-":
			add(parser.loadStream(ctx, "stdin", func() ([]byte, error) { return textfile.Read(in.Stdin, "stdin", maxFileSize) }))
		case isURL(path):
			add(parser.loadURL(ctx, path))
		default:
			files, err := expand(path, in.Recursive)
			add(nil, err)
			for _, file := range files {
				add(parser.loadStream(ctx, file, func() ([]byte, error) { return textfile.ReadFile(file, maxFileSize) }))
			}
		}
	}
	if in.Kustomize != "" {
		add(loadKustomization(ctx, in.Kustomize))
	}
	if ctx.Err() != nil {
		return nil, console.ErrInterrupted
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, in.emptyError()
	}
	return objects, nil
}

func (p *Parser) loadStream(ctx context.Context, name string, read func() ([]byte, error)) ([]Object, error) {
	text, err := console.Await(ctx, read)
	if err != nil {
		return nil, err
	}
	return p.Parse(name, text)
}

func (in Input) emptyError() error {
	var names []string
	hint := ""
	for _, path := range in.Paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() && !in.Recursive {
			hint = "; a folder gives its .yaml, .yml and .json files, and with -R those of its subfolders"
		}
		if path == "-" {
			path = "stdin"
		}
		names = append(names, withoutCredentials(path))
	}
	if in.Kustomize != "" {
		names = append(names, in.Kustomize)
	}
	return fmt.Errorf("no objects in %s%s", strings.Join(names, ", "), hint)
}

// expand lists the files that path stands for. As in kubectl, a path that does not exist may be a
// pattern, or several paths joined by commas.
func expand(path string, recursive bool) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return folderFiles(path, recursive)
	case !errors.Is(err, fs.ErrNotExist):
		return []string{path}, nil
	}
	several, _ := filepath.Glob(path)
	if len(several) == 0 && strings.Contains(path, ",") {
		several = strings.Split(path, ",")
	}
	if len(several) == 0 || slices.Contains(several, path) {
		return []string{path}, nil // reading it gives the error
	}
	var files []string
	for _, one := range several {
		found, err := expand(one, recursive)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func folderFiles(folder string, recursive bool) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case entry.IsDir() && recursive:
			below, err := folderFiles(path, true)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case !entry.IsDir() && isManifestName(entry.Name()):
			files = append(files, path)
		}
	}
	return files, nil
}

func isManifestName(name string) bool {
	if strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") { // left by macOS and Emacs
		return false
	}
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
