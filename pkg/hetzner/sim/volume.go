package sim

import (
	"cmp"
	"fmt"
	"regexp"
)

const (
	minVolumeSize, maxVolumeSize = 10, 10240
	maxVolumes                   = 16 // on one server
)

var volumeName = regexp.MustCompile(`^[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,62}[a-zA-Z0-9])?$`)

type volume struct {
	entity
	Location *location `json:"location"`
	Size     int       `json:"size"`
	Status   string    `json:"status"`
	Format   *string   `json:"format"`

	server *server
}

func (v *volume) view(*call) any {
	return struct {
		*volume
		Protection protection `json:"protection"`
		Server     *int64     `json:"server"`
		Device     string     `json:"linux_device"`
	}{v, protection{v.protected}, v.server.optionalID(), fmt.Sprintf("/dev/disk/by-id/scsi-0HC_Volume_%d", v.ID)}
}

func (p *Project) routeVolumes() {
	r, t := p.routes, &p.volumes
	routeReads(r, t, listing[*volume]{sorts: usualSorts, filters: map[string]filter[*volume]{
		"status": {func(v *volume) string { return v.Status }, []string{available, "creating"}},
	}})
	routeHistory(r, t)
	routeProtection(r, t)
	routeDelete(r, t, func(_ *call, v *volume) error {
		if v.server != nil {
			return refuse("service_error", "volume is still attached to a server")
		}
		return nil
	})
	r["POST /volumes"] = takes((*call).createVolume)
	r["PUT /volumes/{id}"] = on(t, func(c *call, v *volume, in renaming) (object, error) { return t.update(c, v, in) })
	routeAction(r, t, "attach", (*call).attachVolume)
	routeAction(r, t, "detach", (*call).detachVolume)
	routeAction(r, t, "resize", func(c *call, v *volume, in struct{ Size int }) (object, error) {
		if err := within("size", in.Size, v.Size+1, maxVolumeSize); err != nil {
			return nil, err
		}
		return c.act("resize_volume", v, func() { v.Size = in.Size })
	})
}

type createVolumeInput struct {
	naming
	Size      int
	Format    string
	Location  reference
	Server    *int64
	Automount bool
}

func (c *call) createVolume(in createVolumeInput) (object, error) {
	v, s, err := c.newVolume(in)
	if err != nil {
		return nil, err
	}
	v.Status = "creating"
	create := c.start("create_volume", v).then(func() { v.Status = available }).orElse(func() { c.volumes.remove(v) })
	next := []*action{}
	switch {
	case s == nil:
	case s.idle() != nil: // the volume is made all the same
		attach := c.start("attach_volume", v).follow(create)
		attach.fault = &armedFault{Fault: Fault{Kind: FailAction, Code: "locked", Message: "server is locked"}}
		next = append(next, attach)
	default:
		next = append(next, c.startAttachingVolume(v, s).follow(create))
	}
	return object{"volume": v.view(c), "action": create, "next_actions": next}, nil
}

func (c *call) newVolume(in createVolumeInput) (*volume, *server, error) {
	e, nameErr := newEntity(c, &c.volumes, in.naming)
	s, l, placeErr := c.serverOrLocation(in.Server, "location", in.Location)
	formatErr := oneOf("format", cmp.Or(in.Format, "ext4"), "ext4", "xfs")
	if err := cmp.Or(nameErr, within("size", in.Size, minVolumeSize, maxVolumeSize), formatErr, placeErr); err != nil {
		return nil, nil, err
	}
	if in.Automount && (s == nil || in.Format == "") {
		return nil, nil, invalid("automount", "needs a server and a format")
	}
	if s != nil {
		if err := s.hasRoomForVolume(); err != nil {
			return nil, nil, err
		}
	}
	return c.volumes.add(&volume{entity: e, Location: l, Size: in.Size, Status: available, Format: optional(in.Format)}), s, nil
}

// serverOrLocation reads a request that places a new record by exactly one of the two.
func (c *call) serverOrLocation(id *int64, field string, ref reference) (*server, *location, error) {
	if id == nil {
		l, err := c.locations.field(field, ref)
		return nil, l, err
	}
	if ref != "" {
		return nil, nil, invalid(field, "cannot be given with a server")
	}
	s, err := c.servers.get(*id)
	if err != nil {
		return nil, nil, err
	}
	return s, s.location, nil
}

func (c *call) idleServer(id int64) (*server, error) {
	s, err := c.servers.get(id)
	if err != nil {
		return nil, err
	}
	return s, s.idle()
}

func (s *server) hasRoomForVolume() error {
	if len(s.volumes) >= maxVolumes {
		return overLimit("volumes_per_server", "server has too many volumes")
	}
	return nil
}

// fits refuses a volume that a server in l cannot take.
func (v *volume) fits(l *location) error {
	switch {
	case v.server != nil:
		return refuse("volume_already_attached", "volume %d is already attached to a server", v.ID)
	case v.Location != l:
		return invalid("volumes", "volume %d is in another location than the server", v.ID)
	}
	return nil
}

type attachVolumeInput struct {
	Server    int64
	Automount bool
}

func (c *call) attachVolume(v *volume, in attachVolumeInput) (object, error) {
	s, err := c.idleServer(in.Server)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(v.fits(s.location), s.hasRoomForVolume()); err != nil {
		return nil, err
	}
	return c.startAttachingVolume(v, s).reply()
}

func (c *call) startAttachingVolume(v *volume, s *server) *action {
	v.server, s.volumes = s, append(s.volumes, v)
	return c.start("attach_volume", v, s).orElse(v.detach)
}

func (c *call) detachVolume(v *volume, _ nothing) (object, error) {
	if v.server == nil {
		return nil, refuse("service_error", "volume is not attached to a server")
	}
	if err := v.server.idle(); err != nil {
		return nil, err
	}
	return c.start("detach_volume", v, v.server).then(v.detach).reply()
}

func (v *volume) detach() {
	if v.server != nil {
		v.server.volumes, v.server = without(v.server.volumes, v), nil
	}
}
