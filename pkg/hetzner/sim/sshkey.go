package sim

import (
	"slices"

	"golang.org/x/crypto/ssh"
)

type sshKey struct {
	entity
	Fingerprint string `json:"fingerprint"`
	PublicKey   string `json:"public_key"`
}

func (k *sshKey) view(*call) any { return k }

func (p *Project) routeSSHKeys() {
	r, t := p.routes, &p.sshKeys
	routeReads(r, t, listing[*sshKey]{sorts: []string{"id", "name"}, filters: map[string]filter[*sshKey]{
		"fingerprint": {value: func(k *sshKey) string { return k.Fingerprint }},
	}})
	routeDelete(r, t, nil)
	r["POST /ssh_keys"] = takes((*call).createSSHKey)
	r["PUT /ssh_keys/{id}"] = on(t, func(c *call, k *sshKey, in renaming) (object, error) { return t.update(c, k, in) })
}

type createSSHKeyInput struct {
	naming
	PublicKey string `json:"public_key"`
}

func (c *call) createSSHKey(in createSSHKeyInput) (object, error) {
	e, err := newEntity(c, &c.sshKeys, in.naming)
	if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(in.PublicKey))
	if err != nil {
		return nil, invalid("public_key", "is not an SSH public key")
	}
	fingerprint := ssh.FingerprintLegacyMD5(key)
	if slices.ContainsFunc(c.sshKeys.items, func(k *sshKey) bool { return k.Fingerprint == fingerprint }) {
		return nil, refuse("uniqueness_error", "SSH key with the same fingerprint already exists")
	}
	return object{"ssh_key": c.sshKeys.add(&sshKey{e, fingerprint, in.PublicKey})}, nil
}

func keyNames[R ~string | int64](p *Project, refs []R) (names []string, err error) {
	keys, err := findAll(&p.sshKeys, refs)
	for _, k := range keys {
		names = append(names, k.Name)
	}
	return names, err
}
