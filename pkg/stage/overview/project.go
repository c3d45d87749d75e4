package overview

import (
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// project says where each of its resources counts.
type project map[converge.Address]*hetzner.Entry

// rowOf returns the resource that e is listed as: itself, unless it is an IP that came with another.
func (p project) rowOf(e *hetzner.Entry) converge.Address {
	if holder := p[owner.Holder(e)]; holder != nil && owner.GoesWithHolder(e) && owner.Stage(e) == "" {
		return owner.Address(holder)
	}
	return owner.Address(e)
}

// stageOf goes by labels first. Without one, a volume or an IP counts with its server, and what the cluster made
// with its networks and targets, if they agree.
func (p project) stageOf(e *hetzner.Entry) string {
	stage := owner.Stage(e)
	if stage != "" {
		return stage
	}
	for _, address := range ties(e) {
		if p[address] == nil {
			continue
		}
		if other := p.stageOf(p[address]); stage == "" {
			stage = other
		} else if other != "" && other != stage {
			return ""
		}
	}
	return stage
}

func ties(e *hetzner.Entry) []converge.Address {
	if owner.MadeByCluster(e) {
		return owner.Ties(e)
	}
	return []converge.Address{owner.Holder(e)}
}

// detailOf says what a resource is, and whether it is in use.
func (p project) detailOf(e *hetzner.Entry) string {
	use := "unused"
	if holder := p[owner.Holder(e)]; holder != nil {
		use = "on " + holder.Name
	}
	switch r := e.Record.(type) {
	case *hcloud.Server:
		return fmt.Sprintf("%s, %s", r.ServerType.Name, r.Status)
	case *hcloud.Volume:
		return fmt.Sprintf("%d GB, %s", r.Size, use)
	case *hcloud.PrimaryIP:
		return fmt.Sprintf("%s, %s", r.IP, use)
	case *hcloud.FloatingIP:
		return fmt.Sprintf("%s, %s", r.IP, use)
	case *hcloud.LoadBalancer:
		return r.LoadBalancerType.Name
	case *hcloud.Image:
		return fmt.Sprintf("%.1f GB", r.ImageSize)
	}
	return ""
}
