// Package sshkey plans SSH keys.
package sshkey

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Key is a public key that has been read.
type Key struct{ Text, Fingerprint string }

// Parse reads one public key. Its errors do not quote the text, which may be a private key.
func Parse(text string) (Key, error) {
	parsed, comment, _, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	switch _, _, _, _, noSecond := ssh.ParseAuthorizedKey(rest); {
	case strings.Contains(text, "PRIVATE KEY"):
		return Key{}, errors.New("this is a private key; give the public one, whose file ends in .pub")
	case err != nil:
		return Key{}, errors.New("this is not a public key in OpenSSH's format, such as ssh-ed25519 AAAA")
	case noSecond == nil:
		return Key{}, errors.New("this is more than one key; give each an entry of its own")
	}
	line := string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(parsed))) + " " + comment
	return Key{strings.TrimSpace(line), ssh.FingerprintLegacyMD5(parsed)}, nil
}

// In returns the key as the project has it, or nil.
func (k Key) In(v *hetzner.View) *hcloud.SSHKey {
	all := hetzner.SSHKeys.All(v, nil)
	if at := slices.IndexFunc(all, func(key *hcloud.SSHKey) bool { return key.Fingerprint == k.Fingerprint }); at >= 0 {
		return all[at]
	}
	return nil
}

// Spec is a key that the project must have: it is found by its fingerprint under any name, made if it is missing,
// and never changed. Name and Labels are for a new one.
type Spec struct {
	Name   string
	Labels map[string]string
	Key
}

func (s Spec) String() string { return hetzner.Title(hetzner.SSHKeys.Name, s.Name) }

// NameIn returns the name that the key has in the project, or will have.
func (s Spec) NameIn(v *hetzner.View) string {
	switch have := s.In(v); {
	case have != nil:
		return have.Name
	case hetzner.SSHKeys.Named(v, s.Name) != nil:
		return s.Name + "-" + strings.ReplaceAll(s.Fingerprint, ":", "")[:8]
	}
	return s.Name
}

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	want := resource.Identity{Name: s.NameIn(v.View)}
	if s.In(v.View) == nil {
		want.Labels = s.Labels
	}
	return resource.Plan(v, hetzner.SSHKeys, want, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	name := s.NameIn(d.View.View)
	if name != s.Name {
		d.Warn("%s is another key, so the new one is named %q; existing servers keep the old one", s, name)
	}
	d.Claims = append(d.Claims, converge.Claim{What: "the key " + s.Fingerprint, Code: hcloud.ErrorCodeUniquenessError})
	d.Create(&hcloud.SSHKey{Fingerprint: s.Fingerprint}, resource.Creation{
		Body:   func() any { return schema.SSHKeyCreateRequest{Name: name, PublicKey: s.Text, Labels: &s.Labels} },
		Exists: func(v *hetzner.View) bool { return s.In(v) != nil || hetzner.SSHKeys.Named(v, name) != nil },
	})
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	if d.Now.Fingerprint != s.Fingerprint {
		d.Problem("name", hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "%s is another key; choose another name", d.Entry()))
	}
}

// Release implements resource.Planner.
func (Spec) Release(*draft) {}

type outline struct {
	resource.Outline
	Fingerprint string `json:"fingerprint"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, key *hcloud.SSHKey) any {
	return outline{d.Outline(key), key.Fingerprint}
}
