package module

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/sshkey"
)

type sshKeyResult struct {
	head
	Fingerprint string `json:"fingerprint" doc:"The MD5 fingerprint."`
	PublicKey   string `json:"public_key" doc:"The key."`
}

func describeSSHKey(_ *call, _ *hetzner.View, k *hcloud.SSHKey) *sshKeyResult {
	return &sshKeyResult{headOf(hetzner.SSHKeys, k).head, k.Fingerprint, k.PublicKey}
}

func (c *call) keyByFingerprint(v *hetzner.View) *hcloud.SSHKey {
	return sshkey.Key{Fingerprint: strings.TrimPrefix(strings.ToLower(c.ref("fingerprint")), "md5:")}.In(v)
}

func sshKeyModule() module {
	spec := identified(
		text("fingerprint", "The MD5 fingerprint, which finds it unless `id` is given."),
		text("public_key", "Needed to create. One key, in OpenSSH's format."),
		withDefault(false, flag("force", "If it is another key than `public_key`, delete it and make it anew. Servers keep the old one.")),
	)
	spec.RequiredOneOf, spec.RequiredIf = [][]string{{"id", "name", "fingerprint"}}, nameIfPresent
	byName := whole(hetzner.SSHKeys, []string{"public_key"}, planSSHKey)
	return writer[hcloud.SSHKey, sshKeyResult]{
		name: "ssh_key", summary: "Manage an SSH key", spec: spec, kind: hetzner.SSHKeys, result: describeSSHKey,
		plan: func(c *call, v *converge.View) (converge.Plan, error) {
			if !c.Given("fingerprint") || c.Given("id") || c.creating {
				return byName(c, v)
			}
			switch has := c.keyByFingerprint(v.View); {
			case has == nil && c.absent():
				return converge.Plan{}, nil
			case c.absent():
				return planSSHKey(c, v, resource.Identity{ID: has.ID, Absent: true}, has)
			case has != nil && has.Name != c.String("name"):
				return converge.Plan{}, fmt.Errorf("%w, to rename the SSH key %q, which has that fingerprint", c.need("id"), has.Name)
			}
			return byName(c, v)
		},
	}.module()
}

func planSSHKey(c *call, v *converge.View, want resource.Identity, has *hcloud.SSHKey) (converge.Plan, error) {
	spec := sshkey.Named{Identity: want, Replace: c.Bool("force")}
	if c.Given("public_key") && !want.Absent {
		var err error
		if spec.Key, err = sshkey.Parse(strings.TrimPrefix(c.String("public_key"), "\uFEFF")); err != nil {
			return converge.Plan{}, hetzner.Invalid("public_key", "public_key: %v", err)
		}
		if has != nil && has.Fingerprint != spec.Fingerprint && !spec.Replace {
			c.Warn(fmt.Sprintf("SSH key %q has a different public key, and is left so; force: true makes it anew", has.Name))
		}
	}
	return spec.Plan(v)
}

func sshKeyInfoModule() module {
	return reader[hcloud.SSHKey, sshKeyResult]{
		kind: hetzner.SSHKeys, result: describeSSHKey,
		options: append([]ansible.Option{text("fingerprint", "Only the one with this MD5 fingerprint.")}, selectorOption...),
		choose: func(c *call, v *hetzner.View) []*hcloud.SSHKey {
			switch {
			case c.Given("name"):
				return only(hetzner.SSHKeys.Named(v, c.String("name")))
			case c.Given("fingerprint"):
				return only(c.keyByFingerprint(v))
			}
			return hetzner.SSHKeys.All(v, url.Values{"label_selector": {c.String("label_selector")}})
		},
	}.module()
}
