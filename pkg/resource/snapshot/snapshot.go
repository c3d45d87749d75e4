// Package snapshot plans a snapshot of a server, and the deletion of older ones.
package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Label marks a snapshot that hstage made. Its value is the server's id. No other snapshot is changed or deleted.
const Label = hetzner.OwnPrefix + "snapshot-of"

// Spec is one snapshot, which goes by its server and its description.
type Spec struct {
	Server      string // a name or an id
	Description string
	Labels      map[string]string // nil leaves those of an existing one alone
	Keep        int               // how many stay, counted back from this one; 0 for all
	Absent      bool
}

// Plan makes the snapshot unless it exists, so that a second run keeps the disk as the first one found it.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	server, err := converge.Find(v, hetzner.Servers, s.Server)
	if !v.Complete() || server == nil && !s.Absent {
		return converge.Plan{}, err
	}
	made := s.made(v.View, server)
	named := slices.DeleteFunc(slices.Clone(made), func(image *hcloud.Image) bool { return image.Description != s.Description })
	if !v.Complete() {
		return converge.Plan{}, nil
	}
	for _, image := range named {
		hetzner.Images.Keep(v.Project, image)
		if image.Status == hcloud.ImageStatusCreating {
			return converge.Plan{Address: addressOf(image)}, converge.Busy{Reason: fmt.Sprintf("snapshot %q is still being made", s.Description)}
		}
	}
	var plan converge.Plan
	switch {
	case s.Absent:
		plan, err = planDeletion(named)
	case len(named) == 0:
		plan, err = s.planCreation(server, made)
	default:
		plan, err = s.planUpdate(named[0], made)
	}
	if err == nil && plan.Steps != nil {
		plan.Before, plan.After = outlines(made, plan)
	}
	return plan, err
}

// made returns the snapshots that hstage made of a server, newest first. For one that is gone, it goes by
// the name or the id that it had.
func (s Spec) made(v *hetzner.View, server *hcloud.Server) []*hcloud.Image {
	selector := Label
	if server != nil {
		selector += "=" + idOf(server)
	}
	return slices.DeleteFunc(hetzner.Snapshots(v, selector), func(image *hcloud.Image) bool {
		from := image.CreatedFrom
		if from != nil && idOf(from) != image.Labels[Label] { // somebody has copied the label
			return true
		}
		return server == nil && image.Labels[Label] != s.Server && (from == nil || from.Name != s.Server)
	})
}

func idOf(server *hcloud.Server) string { return strconv.FormatInt(server.ID, 10) }

func addressOf(image *hcloud.Image) converge.Address {
	return converge.Address{Kind: hetzner.Images.Name, ID: image.ID}
}

func (s Spec) planCreation(server *hcloud.Server, made []*hcloud.Image) (converge.Plan, error) {
	if server.Locked {
		return converge.Plan{}, hetzner.Refuse(hcloud.ErrorCodeLocked, "Hetzner has locked server %q, so no snapshot can be made; ask its support why", server.Name)
	}
	image := &hcloud.Image{
		ID: converge.PlannedID(hetzner.Images.Name, idOf(server)+"/"+s.Description), Description: s.Description,
		Type: hcloud.ImageTypeSnapshot, Status: hcloud.ImageStatusAvailable, Created: time.Now(),
		CreatedFrom: &hcloud.Server{ID: server.ID, Name: server.Name}, Labels: hetzner.KeepOwnLabels(UserLabels(s.Labels), map[string]string{Label: idOf(server)}),
		Architecture: server.ServerType.Architecture, DiskSize: float32(cmp.Or(server.PrimaryDiskSize, server.ServerType.Disk)),
	}
	if len(made) > 0 && !image.Created.After(made[0].Created) { // a preview must see it as the newest, whatever this clock says
		image.Created = made[0].Created.Add(time.Second)
	}
	plan := converge.Plan{Address: addressOf(image), Record: image, Steps: []converge.Step{s.create(server, image.Labels)}}
	s.deleteOlder(&plan, image, made)
	return plan, nil
}

func (s Spec) planUpdate(has *hcloud.Image, made []*hcloud.Image) (converge.Plan, error) {
	image := new(*has)
	plan := converge.Plan{Address: addressOf(image), Record: image}
	if has.Status != hcloud.ImageStatusAvailable {
		return plan, fmt.Errorf("snapshot %q (image %d) is %s; delete it with state: absent, or give another description", has.Description, has.ID, has.Status)
	}
	if labels := hetzner.KeepOwnLabels(UserLabels(s.Labels), has.Labels); s.Labels != nil && !maps.Equal(labels, has.Labels) {
		image.Labels, plan.Steps = labels, append(plan.Steps, setLabels(has.ID, labels))
	}
	s.deleteOlder(&plan, image, made[slices.Index(made, has)+1:])
	return plan, nil
}

// deleteOlder counts only those that it could delete, so that a protected or a broken one displaces no other.
func (s Spec) deleteOlder(plan *converge.Plan, kept *hcloud.Image, older []*hcloud.Image) {
	older = slices.DeleteFunc(slices.Clone(older), func(image *hcloud.Image) bool {
		return image.Protection.Delete || image.Status != hcloud.ImageStatusAvailable
	})
	if s.Keep == 0 || len(older) < s.Keep {
		return
	}
	for _, image := range slices.Backward(older[s.Keep-1:]) {
		plan.Steps = append(plan.Steps, converge.Step{Change: deletion{image, kept.ID}, Effect: converge.LosesData})
		plan.Replaces = append(plan.Replaces, image.ID)
	}
}

func planDeletion(named []*hcloud.Image) (plan converge.Plan, err error) {
	for _, image := range named {
		if image.Protection.Delete {
			return converge.Plan{}, hetzner.Refuse(hcloud.ErrorCodeProtected,
				"snapshot %q is protected against deletion; lift that with `hcloud image disable-protection %d delete`", image.Description, image.ID)
		}
		plan.Address, plan.Replaces = addressOf(image), append(plan.Replaces, image.ID)
		plan.Steps = append(plan.Steps, converge.Step{Change: deletion{image: image}, Effect: converge.Deletes})
	}
	return plan, nil
}

// UserLabels returns a copy of labels without Label.
func UserLabels(labels map[string]string) map[string]string {
	theirs := map[string]string{}
	maps.Copy(theirs, labels)
	delete(theirs, Label)
	return theirs
}

// outline is what a diff shows: the labels of each of the server's snapshots, by description.
type outline map[string]map[string]string

func outlines(made []*hcloud.Image, plan converge.Plan) (before, after outline) {
	before, after = outline{}, outline{}
	for _, image := range slices.Backward(made) {
		if before[image.Description] = UserLabels(image.Labels); !slices.Contains(plan.Replaces, image.ID) {
			after[image.Description] = UserLabels(image.Labels)
		}
	}
	if image, stays := plan.Record.(*hcloud.Image); stays {
		after[image.Description] = UserLabels(image.Labels)
	}
	return before, after
}
