// Package cache keeps one source's hosts on disk between runs.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hstage/hstage/internal/version"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
)

const (
	format  = 1
	maxSize = 128 << 20

	// Every change of query, credentials or release leaves a file behind.
	keepUnused = 30 * 24 * time.Hour
)

// header is a file's first line. The rest is the inventory as a gob, which is much quicker to read than JSON.
type header struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	SHA256 string `json:"sha256"`
}

// Key names the entry for an identity: all that decides what a source gives, its credentials too.
func Key(identity any) (string, error) {
	encoded, err := json.Marshal([]any{format, version.String(), identity})
	return digest(encoded), err
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func pathOf(key string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "hstage", "inventory", key), err
}

// Read returns the entry for key, or says why there is none to use. A maxAge of 0 is no limit.
func Read(key string, maxAge time.Duration) (hosts.Inventory, error) {
	var none, inv hosts.Inventory
	path, err := pathOf(key)
	if err != nil {
		return none, err
	}
	if err := checkFile(path, maxAge); err != nil {
		return none, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return none, err
	}
	var head header
	first, body, _ := bytes.Cut(data, []byte("\n"))
	if json.Unmarshal(first, &head) != nil || head != (header{format, key, digest(body)}) || gob.NewDecoder(bytes.NewReader(body)).Decode(&inv) != nil {
		return none, fmt.Errorf("%s is damaged or of another format", path)
	}
	return inv, nil
}

func checkFile(path string, maxAge time.Duration) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("nothing is cached yet")
	}
	if err != nil {
		return err
	}
	switch age := time.Since(info.ModTime()); {
	case !info.Mode().IsRegular() || info.Mode().Perm()&0o077 != 0:
		return fmt.Errorf("%s is not a private file", path)
	case info.Size() > maxSize:
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, maxSize>>20)
	case age < -time.Minute:
		return fmt.Errorf("%s is dated in the future", path)
	case maxAge > 0 && age >= maxAge:
		return fmt.Errorf("the entry is %s old", age.Round(time.Second))
	}
	return nil
}

// Write replaces the entry for key in one step, and removes entries that nobody has renewed for a month.
func Write(key string, inv hosts.Inventory) error {
	path, err := pathOf(key)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(inv); err != nil {
		return err
	}
	head, err := json.Marshal(header{format, key, digest(body.Bytes())})
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	prune(dir)
	if err = replace(path, bytes.NewReader(append(head, '\n')), &body); err != nil {
		_ = os.Remove(path) // what it holds is now known to be out of date
	}
	return err
}

// replace differs from renameio.WriteFile, which would keep the permissions of a file that is not private.
func replace(path string, parts ...io.Reader) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // prune gets a leftover
	if _, err := io.Copy(file, io.MultiReader(parts...)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // the next run tries again
		}
	}
}
