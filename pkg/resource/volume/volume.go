// Package volume plans volumes, and which server each is attached to.
package volume

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
)

const minSize, maxSize = 10, 10240

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,62}[a-zA-Z0-9])?$`) })

// Spec is what one volume should be.
type Spec struct {
	resource.Identity
	Size      *int // in GB
	Format    string
	Location  string  // without it, a new volume is made where its server turns out to be
	Server    *string // "" detaches it
	Automount bool
}

type (
	draft  = resource.Draft[hcloud.Volume]
	action = resource.Action[hcloud.Volume]
)

func (s Spec) String() string { return hetzner.Title(hetzner.Volumes.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	return resource.Plan(v, hetzner.Volumes, s.Identity, s)
}

// Create implements resource.Planner.
func (s Spec) Create(d *draft) {
	volume := &hcloud.Volume{Size: *cmp.Or(s.Size, new(0)), Format: convert.OrNil(s.Format)}
	request := schema.VolumeCreateRequest{Name: s.Name, Size: volume.Size, Labels: &volume.Labels, Format: volume.Format}
	if s.Location == "" && s.Server != nil {
		server, err := converge.One(d.View, hetzner.Servers, *s.Server)
		if d.Problem("server", err); server == nil {
			return
		}
		claimRoom(d, server)
		volume.Location, volume.Server = server.Location, server
		d.Create(volume, resource.Creation{Server: server.ID, Body: func() any {
			request.Server, request.Automount = new(d.ID(server.ID)), convert.OrNil(s.Automount)
			return request
		}})
	} else if volume.Location = d.Location("location", s.Location); volume.Location != nil {
		request.Location = &schema.IDOrName{Name: volume.Location.Name}
		d.Create(volume, resource.Creation{Body: func() any { return request }})
	}
	if s.Size == nil {
		d.Invalid("size", "size is missing")
	}
	if s.Automount && s.Format == "" {
		d.Invalid("automount", "a new volume needs a format to be mounted")
	}
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	if name := d.Now.Name; !validName().MatchString(name) {
		d.Invalid("name", "the name %q must have at most 64 letters, digits and -_. and begin and end with a letter or digit", name)
	}
	d.WarnIfOther("format", *cmp.Or(d.Now.Format, new("none")), s.Format)
	d.WarnIfElsewhere("location", d.Now.Location, s.Location)
	switch size := *cmp.Or(s.Size, new(0)); {
	case s.Size == nil:
	case size < minSize || size > maxSize:
		d.Invalid("size", "a volume has %d to %d GB, not %d", minSize, maxSize, size)
	case size < d.Now.Size:
		d.Invalid("size", "%s has %d GB, and cannot shrink to %d GB", d.Entry(), d.Now.Size, size)
	case size > d.Now.Size:
		d.Now.Size = size
		d.Warn("%s grows, but its file system does not; grow that on its server, as with resize2fs", d.Entry())
		d.Add(action{
			Text: fmt.Sprintf("resize to %d GB", size), Name: "resize",
			Body: func() any { return schema.VolumeActionResizeVolumeRequest{Size: size} },
			Done: func(v *hcloud.Volume) bool { return v.Size >= size },
		})
	}
	if s.Server != nil {
		s.planServer(d)
	}
}

func (s Spec) planServer(d *draft) {
	var wanted *hcloud.Server
	if *s.Server != "" {
		var err error
		wanted, err = converge.Find(d.View, hetzner.Servers, *s.Server)
		if d.Problem("server", err); wanted == nil || d.Now.Server != nil && d.Now.Server.ID == wanted.ID {
			return
		}
		d.View.WaitFor(hetzner.Servers.Name, wanted.ID)
	}
	if holder := holderOf(d); holder != nil {
		detach(d, holder)
	}
	// The server's own plan may attach it.
	if d.Now.Server = wanted; wanted == nil || slices.ContainsFunc(wanted.Volumes, func(v *hcloud.Volume) bool { return v.ID == d.Now.ID }) {
		return
	}
	if at := wanted.Location; at != nil && d.Now.Location != nil && at.Name != d.Now.Location.Name {
		d.Invalid("server", "%s is in %s, and cannot be attached to server %q in %s", d.Entry(), d.Now.Location.Name, wanted.Name, at.Name)
	}
	claimRoom(d, wanted)
	d.Claims = append(d.Claims, converge.Claim{What: d.Entry().String(), Key: "server", Code: hcloud.ErrorCodeVolumeAlreadyAttached})
	d.Add(action{
		Text: "attach to " + wanted.Name, Name: "attach", Server: wanted.ID,
		Body: func() any {
			return schema.VolumeActionAttachVolumeRequest{Server: d.ID(wanted.ID), Automount: convert.OrNil(s.Automount)}
		},
		Done: func(v *hcloud.Volume) bool { return v.Server != nil && v.Server.ID == d.ID(wanted.ID) },
	})
}

func claimRoom(d *draft, server *hcloud.Server) {
	d.Claims = append(d.Claims, converge.Claim{
		What: fmt.Sprint("the volumes of server ", server.ID), Key: "server", Code: hcloud.ErrorCodeResourceLimitExceeded, Room: hetzner.MaxVolumes - len(server.Volumes),
		Excess: fmt.Sprintf("server %q would have more than %d volumes, which is Hetzner's limit", server.Name, hetzner.MaxVolumes),
	})
}

// holderOf returns the server that has the volume and outlasts the earlier plans, or nil.
func holderOf(d *draft) *hcloud.Server {
	if d.Now.Server == nil {
		return nil
	}
	return resource.Stays(d.View, hetzner.Servers, d.Now.Server.ID, nil)
}

func detach(d *draft, holder *hcloud.Server) {
	a := action{
		Text: "detach from " + holder.Name, Name: "detach", Server: holder.ID, CheckFirst: true,
		Done: func(v *hcloud.Volume) bool { return v.Server == nil || v.Server.ID != holder.ID },
	}
	if holder.Status != hcloud.ServerStatusOff { // it may be mounted
		a.Effect = converge.Disrupts
	}
	d.Add(a)
}

// Release implements resource.Planner.
func (Spec) Release(d *draft) {
	d.LosesData = true
	if holder := holderOf(d); holder != nil && d.CheckRelease(resource.HoldersOf(hetzner.Servers, holder)...) {
		detach(d, holder)
	}
}

type outline struct {
	resource.Outline
	Size     int     `json:"size"`
	Format   *string `json:"format"`
	Location string  `json:"location"`
	Server   string  `json:"server"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, v *hcloud.Volume) any {
	return outline{d.Outline(v), v.Size, v.Format, resource.LocationName(v.Location), d.ServerName(v.Server)}
}
