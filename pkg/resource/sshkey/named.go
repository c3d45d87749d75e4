package sshkey

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

// Named is a key that goes by its name or id, as other resources do.
type Named struct {
	resource.Identity
	Key
	Replace bool // make it anew if it is another key
}

type draft = resource.Draft[hcloud.SSHKey]

// Plan plans the key.
func (n Named) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.SSHKeys, n.Identity, n)
}

// Create implements resource.Planner.
func (n Named) Create(d *draft) {
	if other := n.In(d.View.View); other != nil {
		d.Problem("public_key", hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "SSH key with the same fingerprint already exists: it is named %q", other.Name))
	}
	key := &hcloud.SSHKey{Fingerprint: n.Fingerprint, PublicKey: n.Text}
	d.Create(key, resource.Creation{Body: func() any { return schema.SSHKeyCreateRequest{Name: key.Name, PublicKey: n.Text, Labels: &key.Labels} }})
}

// Update implements resource.Planner.
func (n Named) Update(d *draft) {
	if n.Replace && n.Fingerprint != "" && n.Fingerprint != d.Now.Fingerprint {
		d.Replace()
		n.Create(d)
	}
}

// Release implements resource.Planner.
func (Named) Release(*draft) {}

// Outline implements resource.Planner.
func (Named) Outline(d *draft, key *hcloud.SSHKey) any { return Spec{}.Outline(d, key) }
