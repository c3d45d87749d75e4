package converge

import (
	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
)

// Claim is something that a plan takes, and that only one plan or only so many may take.
type Claim struct {
	What   string           // as a message names it; equal for the same thing
	Within string           // optional: where View.Claimed finds it
	Key    string           // the option that asks for it
	Code   hcloud.ErrorCode // what Hetzner would refuse it with

	// Excess is the message for a thing that several may take, once more than Room do.
	Excess string
	Room   int
}

// checkClaims fails each plan that takes what the plans before it have taken.
func checkClaims(outcomes []*Outcome) {
	latest := map[Address]*Outcome{}
	takers := map[string][]Resource{}
	for _, o := range outcomes {
		// A resource may be planned in parts, each of which builds on the one before.
		if other := latest[o.Plan.Address]; o.Err == nil && other != nil && !o.Plan.Partial && !other.Plan.Partial && o.Plan.Address != (Address{}) {
			o.Err = hetzner.Refuse(hcloud.ErrorCodeUniquenessError, "%s is listed twice", o.Resource)
		}
		latest[o.Plan.Address] = o
		for _, claim := range o.Plan.Claims {
			switch earlier := takers[claim.What]; {
			case o.Err != nil:
			case claim.Excess == "" && earlier != nil:
				o.Err = About(claim.Key, hetzner.Refuse(claim.Code, "%s is also given to %s", claim.What, earlier[0]))
			case claim.Excess != "" && len(earlier) >= claim.Room:
				o.Err = About(claim.Key, hetzner.Refuse(claim.Code, "%s", claim.Excess))
			default:
				takers[claim.What] = append(earlier, o.Resource)
			}
		}
	}
}
