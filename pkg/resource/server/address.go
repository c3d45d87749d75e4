package server

import (
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// claimAddresses checks the wanted attachments, and claims what the server does not have yet.
func claimAddresses(f facts, d *draft) error {
	var problems converge.Problems
	attached := func(a attach) bool { return len(f.pools[a.network.ID].Own) > 0 }
	for i, a := range f.attachments {
		for _, other := range f.attachments[:i] {
			if a.sameNetwork(other) {
				return hetzner.Invalid("networks", "network %q is listed twice in private_networks", a.network.Name)
			}
			if a.overlaps(other) && (!attached(a) || !attached(other)) {
				return hetzner.Refuse(hcloud.ErrorCodeNetworksOverlap, "networks %q and %q overlap, so one server cannot be in both", other.network.Name, a.network.Name)
			}
		}
		claims, err := f.pools[a.network.ID].Claims(a.Attachment)
		problems.Add("", err)
		if d.Claims = append(d.Claims, claims...); !attached(a) {
			d.claimRoom(hcloud.ErrorCodeResourceLimitExceeded, fmt.Sprint(f.pools[a.network.ID]), len(a.network.Servers), hetzner.MaxInNetwork)
		}
	}
	return problems.Err()
}

// chooseAddresses returns the wanted attachments, with an address wherever Hetzner's choice will not do.
func chooseAddresses(f facts) (chosen []attach, err error) {
	chosen = slices.Clone(f.attachments)
	for i, a := range chosen {
		if chosen[i].Attachment, err = f.pools[a.network.ID].Choose(a.Attachment); err != nil {
			return nil, converge.About("private_networks", err)
		}
	}
	return chosen, nil
}
