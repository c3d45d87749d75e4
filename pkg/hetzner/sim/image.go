package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const available = "available"

// image is the one kind whose names repeat, so its table's index by name is not used.
type image struct {
	entity
	Type         string  `json:"type"`
	Status       string  `json:"status"`
	Description  string  `json:"description"`
	DiskSize     int     `json:"disk_size"`
	OSFlavor     string  `json:"os_flavor"`
	OSVersion    *string `json:"os_version"`
	Architecture string  `json:"architecture"`
	CreatedFrom  *origin `json:"created_from"`
	BoundTo      *int64  `json:"bound_to"`

	deprecation *deprecation
	deleted     time.Time
}

type origin struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

func (i *image) view(c *call) any {
	v := struct {
		*image
		Name        *string       `json:"name"`
		ImageSize   *float64      `json:"image_size"`
		RapidDeploy bool          `json:"rapid_deploy"`
		Protection  protection    `json:"protection"`
		Deleted     *time.Time    `json:"deleted"`
		Deprecated  *time.Time    `json:"deprecated"`
		Deprecation **deprecation `json:"deprecation,omitempty"`
	}{image: i, Name: optional(i.Name), RapidDeploy: i.Name != "", Protection: protection{i.protected}, Deleted: optional(i.deleted)}
	if i.Name == "" && i.Status == available {
		v.ImageSize = new(1.5)
	}
	if i.deprecation != nil {
		v.Deprecated = &i.deprecation.Announced
	}
	if !c.opts.NoImageDeprecation {
		v.Deprecation = &i.deprecation
	}
	return v
}

var imageStatuses = []string{available, "creating", "unavailable"}

func (p *Project) routeImages() {
	r, t := p.routes, &p.images
	routeReads(r, t, listing[*image]{
		sorts: usualSorts,
		filters: map[string]filter[*image]{
			"type":         {func(i *image) string { return i.Type }, []string{"system", "app", "snapshot", "backup"}},
			"status":       {func(i *image) string { return i.Status }, imageStatuses},
			"architecture": {func(i *image) string { return i.Architecture }, architectures},
			"bound_to":     {value: func(i *image) string { return strconv.FormatInt(*cmp.Or(i.BoundTo, new(int64)), 10) }},
		},
		visible: func(c *call, i *image) bool {
			asked := strings.EqualFold(c.request.Query.Get("include_deprecated"), "true")
			return i.deprecation == nil || (asked && !i.deprecation.over(c.now))
		},
	})
	routeHistory(r, t)
	routeDelete(r, t, func(c *call, i *image) error {
		if err := i.owned(); err != nil {
			return err
		}
		i.deleted = stamp(c.now)
		return nil
	})
	r["PUT /images/{id}"] = on(t, (*call).updateImage)
	routeAction(r, t, "change_protection", func(c *call, i *image, in struct{ Delete *bool }) (object, error) {
		if i.Type != "snapshot" {
			return nil, refuse("unsupported_error", "only snapshots can be protected")
		}
		return c.act("change_protection", i, func() { i.protected = *cmp.Or(in.Delete, &i.protected) })
	})
}

func (i *image) owned() error {
	if i.Name != "" {
		return refuse("forbidden", "a system image cannot be changed")
	}
	return nil
}

type imageInput struct {
	Description *string
	Type        string
	Labels      labels
}

func (c *call) updateImage(i *image, in imageInput) (object, error) {
	if err := cmp.Or(i.owned(), oneOf("type", cmp.Or(in.Type, "snapshot"), "snapshot"), in.Labels.check()); err != nil {
		return nil, err
	}
	i.Description = *cmp.Or(in.Description, &i.Description)
	if in.Type != "" {
		i.Type, i.BoundTo = in.Type, nil
	}
	return c.images.update(c, i, renaming{Labels: in.Labels})
}

func (c *call) createImage(s *server, in imageInput) (object, error) {
	in.Type = cmp.Or(in.Type, "snapshot")
	if err := cmp.Or(oneOf("type", in.Type, "snapshot", "backup"), in.Labels.check()); err != nil {
		return nil, err
	}
	if in.Type == "backup" && !s.backups {
		return nil, refuse("service_error", "backups are not enabled for this server")
	}
	i := c.images.add(&image{
		entity: entity{ID: c.nextID(), Labels: in.Labels.clone(), Created: stamp(c.now)},
		Type:   in.Type, Status: "creating", Description: *cmp.Or(in.Description, &s.Name), DiskSize: s.disk,
		OSFlavor: "unknown", Architecture: s.serverType.Architecture, CreatedFrom: &origin{s.ID, s.Name},
	})
	if s.image != nil {
		i.OSFlavor = s.image.OSFlavor
	}
	if in.Type == "backup" {
		i.BoundTo = &s.ID
	}
	a := c.start("create_image", s, i).then(func() { i.Status = available }).orElse(func() { c.images.remove(i) })
	return object{"action": a, "image": i.view(c)}, nil
}

func (p *Project) deleteBackups(s *server) {
	p.images.items = slices.DeleteFunc(p.images.items, func(i *image) bool { return i.BoundTo != nil && *i.BoundTo == s.ID })
}

// findImage takes an id, or a name for the architecture.
func (p *Project) findImage(ref reference, architecture string) (*image, error) {
	if ref == "" {
		return nil, missing("image")
	}
	for _, i := range p.images.items {
		if i.Name == string(ref) && i.Architecture == architecture {
			return i, nil
		}
		if strconv.FormatInt(i.ID, 10) == string(ref) {
			if i.Architecture != architecture {
				return nil, invalid("image", "is for %s, and the server type is %s", i.Architecture, architecture)
			}
			return i, nil
		}
	}
	return nil, invalid("image", "unknown image %q for %s", ref, architecture)
}

func (i *image) installable(disk int, now time.Time) error {
	switch {
	case i.Status != available || i.deprecation.over(now):
		return invalid("image", "is not available")
	case i.DiskSize > disk:
		return invalid("image", "needs a disk of %d GB, and the server has %d", i.DiskSize, disk)
	}
	return nil
}

func (p *Project) stockImages() {
	released := time.Date(2025, time.August, 11, 9, 0, 0, 0, time.UTC)
	for _, name := range []string{"debian-12", "debian-13", "ubuntu-22.04", "ubuntu-24.04", "fedora-42", "rocky-9"} {
		for _, architecture := range architectures {
			p.images.add(Image{Name: name, Architecture: architecture, Created: released}.record(int64(5001 + len(p.images.items))))
		}
	}
}

var osFlavors = []string{"ubuntu", "centos", "debian", "fedora", "rocky", "alma", "opensuse", "unknown"}

func (in Image) record(id int64) *image {
	flavor, version, _ := strings.Cut(in.Name, "-")
	i := &image{
		entity: entity{ID: id, Name: in.Name, Labels: labels(in.Labels).clone(), Created: stamp(in.Created)},
		Type:   "system", Status: cmp.Or(in.Status, available), Description: cmp.Or(in.Description, in.Name),
		DiskSize: cmp.Or(in.DiskSize, 5), OSVersion: optional(version), Architecture: cmp.Or(in.Architecture, "x86"),
		deprecation: deprecatedAt(in.Deprecated),
	}
	if in.Name == "" {
		i.Type, flavor = "snapshot", "ubuntu"
	}
	if !slices.Contains(osFlavors, flavor) {
		flavor = "unknown"
	}
	i.OSFlavor = cmp.Or(in.OSFlavor, flavor)
	return i
}

func (in Image) seed(p *Project) (int64, error) {
	in.Created = cmp.Or(in.Created, p.opts.Now())
	i := in.record(p.nextID())
	if err := cmp.Or(
		oneOf("architecture", i.Architecture, architectures...), oneOf("status", i.Status, imageStatuses...),
		oneOf("os_flavor", i.OSFlavor, osFlavors...), i.Labels.check(),
	); err != nil {
		return 0, err
	}
	if old, err := p.findImage(reference(i.Name), i.Architecture); err == nil {
		i.ID, i.kind = old.ID, old.kind
		*old = *i
		return old.ID, nil
	}
	return p.images.add(i).ID, nil
}
