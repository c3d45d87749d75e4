package server

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/network"
)

// facts is all that a plan is made from. A reference is resolved only where it matters: serverType, for one,
// is nil if the server has that type already.
type facts struct {
	want Spec
	now  time.Time

	server    *hcloud.Server // nil if there is none
	nameOwner *hcloud.Server // another server with the name that is given beside an id
	history   history        // read only if the plan depends on it

	peers []int64

	serverType *hcloud.ServerType
	image      *hcloud.Image // what a creation or a rebuild installs
	picked     *hcloud.Image // otherwise, the snapshot that a selector or a description stands for now
	location   *hcloud.Location
	locations  []*hcloud.Location // the fallbacks, or without any location all; none leaves it to Hetzner
	sshKeys    []*hcloud.SSHKey
	group      *hcloud.PlacementGroup
	primaryIPs map[hcloud.PrimaryIPType]*hcloud.PrimaryIP

	attachments      []attach // the wanted ones
	attachedNetworks []*hcloud.Network
	firewalls        []*hcloud.Firewall // the wanted ones
	appliedFirewalls []*hcloud.Firewall // known only if firewalls are wanted
	volumes          []*hcloud.Volume   // the wanted ones
	attachedVolumes  []*hcloud.Volume   // known only if volumes are wanted
	backups          []*hcloud.Image    // known only if they are not to be kept

	pools     map[int64]network.Pool // of the wanted networks
	balancers []*hcloud.LoadBalancer // known only if its public IPv4 is to go
}

// readAhead asks, beside the server, for what its record names only by id. A run with nothing to do then
// takes one round of requests and not two.
func readAhead(v *hetzner.View, want Spec) {
	if want.State == Absent || len(want.Firewalls)+len(want.Networks) == 0 {
		return
	}
	if len(want.Firewalls) > 0 {
		hetzner.Firewalls.Preload(v)
	}
	// Networks that are not named may be read in vain. That takes the place of the request which the type does not need.
	if len(want.Networks) > 0 || want.Networks == nil && want.Type != "" {
		hetzner.Networks.Preload(v)
	}
	for _, family := range families {
		if ref := want.publicIP(family).named(); ref != "" && hetzner.ParseID(ref) == 0 {
			hetzner.PrimaryIPs.Named(v, ref)
		}
	}
}

// An observer looks up the facts on one option. All run in one round, so none may rely on another's.
type observer struct {
	key     string
	observe func(*converge.View, *facts) error
}

func observe(v *converge.View, f *facts) error {
	observers := []observer{
		{"", observeTypeAndImage}, {"placement_group", observeGroup}, {"", observePrimaryIPs}, {"private_networks", observeNetworks},
		{"ssh_keys", observeKeys}, {"volumes", observeVolumes}, {"firewalls", observeFirewalls},
	}
	if f.want.State == Absent {
		f.want.Networks, observers = nil, []observer{{"", observeNetworks}}
	}
	if f.server == nil && f.want.State != Absent {
		observers = append(observers, observer{"", observeLocations})
	} else {
		observers = append(observers, observer{"name", observeNameOwner}, observer{"backups", observeBackups}, observer{"ready", observePeers})
	}
	var problems converge.Problems
	for _, observer := range observers {
		problems.Add(observer.key, observer.observe(v, f))
	}
	if problems == nil && v.Complete() && f.server != nil {
		observeBalancers(v, f)
	}
	return problems.Err()
}

// distinct drops what a list names twice.
func distinct[T any](kind hetzner.Kind[T], items []*T) []*T {
	seen := map[int64]bool{}
	return slices.DeleteFunc(items, func(item *T) bool {
		id, _ := kind.Identify(item)
		again := seen[id]
		seen[id] = true
		return again
	})
}

func observeTypeAndImage(v *converge.View, f *facts) (err error) {
	var problems converge.Problems
	// A type that is no longer sold cannot be looked up, but servers keep it.
	if f.server == nil || !hetzner.RefersTo(f.want.Type, f.server.ServerType.ID, f.server.ServerType.Name) {
		f.serverType, err = converge.One(v, hetzner.ServerTypes, f.want.Type)
		problems.Add("server_type", err)
	}
	switch {
	case f.want.Image == "":
	case f.server == nil:
		f.image, err = hetzner.FindImage(v.View, f.want.Image, cmp.Or(f.serverType, &hcloud.ServerType{}).Architecture)
		problems.Add("image", err)
	case f.want.State == Rebuild:
		f.image, err = hetzner.FindImage(v.View, f.want.Image, f.server.ServerType.Architecture)
		problems.Add("image", err)
	default:
		f.picked = pickedSnapshot(v.View, f.want.Image, f.server)
	}
	return problems.Err()
}

func observeGroup(v *converge.View, f *facts) (err error) {
	ref := f.want.PlacementGroup
	if ref == nil || f.server != nil && f.server.PlacementGroup != nil && hetzner.RefersTo(*ref, f.server.PlacementGroup.ID, f.server.PlacementGroup.Name) {
		return nil
	}
	if f.group, err = converge.One(v, hetzner.PlacementGroups, *ref); f.group == nil {
		return err
	}
	f.group = new(*f.group)
	f.group.Servers = slices.DeleteFunc(slices.Clone(f.group.Servers), func(member int64) bool {
		after, planned := converge.Planned(v, hetzner.Servers, member)
		leaves := planned && (after == nil || after.PlacementGroup == nil || after.PlacementGroup.ID != f.group.ID)
		if leaves {
			v.WaitFor(hetzner.Servers.Name, member) // it may make the room that is needed
		}
		return leaves
	})
	return nil
}

func observePrimaryIPs(v *converge.View, f *facts) error {
	var refs []string
	var wanted []hcloud.PrimaryIPType
	for _, family := range families {
		ref := f.want.publicIP(family).named()
		if current := PrimaryIP(f.server, family); ref != "" && (current == nil || hetzner.ParseID(ref) != current.ID) {
			refs, wanted = append(refs, ref), append(wanted, family)
		}
	}
	ips, _, err := converge.Resolve(v, hetzner.PrimaryIPs, refs)
	f.primaryIPs = map[hcloud.PrimaryIPType]*hcloud.PrimaryIP{}
	for i, ip := range ips {
		holds := func(s *hcloud.Server) bool { return s.PublicNet.IPv4.ID == ip.ID || s.PublicNet.IPv6.ID == ip.ID }
		if ip.AssigneeID != 0 && ip.AssigneeType == hetzner.Servers.Name && !isHeldBy(v, f, ip.AssigneeID, holds) {
			ip = new(*ip)
			ip.AssigneeID = 0
		}
		f.primaryIPs[wanted[i]] = ip
	}
	return err
}

func observeVolumes(v *converge.View, f *facts) error {
	var held []int64
	if f.server != nil && len(f.want.Volumes) > 0 {
		for _, volume := range f.server.Volumes {
			held = append(held, volume.ID)
		}
	}
	wanted, attached, err := converge.Resolve(v, hetzner.Volumes, f.want.Volumes, held...)
	for i, volume := range wanted {
		if volume.Server != nil && !isHeldBy(v, f, volume.Server.ID, nil) {
			wanted[i] = new(*volume)
			wanted[i].Server = nil
		}
	}
	f.volumes, f.attachedVolumes = distinct(hetzner.Volumes, wanted), attached
	return err
}

// isHeldBy reports whether what names a server as its holder will stay with it. For some seconds Hetzner
// still names a server that is deleted.
func isHeldBy(v *converge.View, f *facts, holder int64, holds func(*hcloud.Server) bool) bool {
	return f.server != nil && holder == f.server.ID || isOther(f, resource.Stays(v, hetzner.Servers, holder, holds))
}

// isOther reports whether a server is here to stay, and is not ours. Another run may have just created ours.
func isOther(f *facts, s *hcloud.Server) bool {
	return s != nil && s.Status != hcloud.ServerStatusDeleting && (f.server == nil && s.Name != f.want.Name || f.server != nil && s.ID != f.server.ID)
}

func observeNetworks(v *converge.View, f *facts) error {
	var refs []string
	for _, attachment := range f.want.Networks {
		refs = append(refs, attachment.Network)
	}
	var held []int64
	if f.server != nil {
		for _, attachment := range f.server.PrivateNet {
			held = append(held, attachment.Network.ID)
		}
	}
	wanted, attached, err := converge.Resolve(v, hetzner.Networks, refs, held...)
	f.attachedNetworks, f.pools = attached, map[int64]network.Pool{}
	member := cmp.Or(hetzner.Servers.Entry(f.server), &hetzner.Entry{Kind: hetzner.Servers.Name, ID: addressOf(*f).ID, Name: f.want.Name})
	for i, found := range wanted {
		// A plain mention of a network counts once.
		a := attach{found, f.want.Networks[i]}
		if !a.Plain() || !slices.ContainsFunc(f.attachments, a.sameNetwork) {
			f.attachments, f.pools[found.ID] = append(f.attachments, a), network.ReadPool(v, found, *member, a.Attachment)
		}
	}
	return err
}

func observeFirewalls(v *converge.View, f *facts) error {
	var held []int64
	if f.server != nil && f.want.Firewalls != nil {
		for _, status := range f.server.PublicNet.Firewalls {
			held = append(held, status.Firewall.ID)
		}
	}
	wanted, applied, err := converge.Resolve(v, hetzner.Firewalls, f.want.Firewalls, held...)
	f.firewalls, f.appliedFirewalls = distinct(hetzner.Firewalls, wanted), applied
	return err
}

func observeKeys(v *converge.View, f *facts) error {
	if f.server != nil && !f.want.Rescue {
		return nil
	}
	keys, _, err := converge.Resolve(v, hetzner.SSHKeys, f.want.SSHKeys)
	f.sshKeys = distinct(hetzner.SSHKeys, keys)
	return err
}

func observeBackups(v *converge.View, f *facts) error {
	if f.server == nil || f.server.BackupWindow == "" || f.want.State != Absent && !is(f.want.Backups, false) {
		return nil
	}
	filter := url.Values{"type": {string(hcloud.ImageTypeBackup)}}
	if !v.Bulk {
		filter.Set("bound_to", strconv.FormatInt(f.server.ID, 10))
	}
	for _, backup := range hetzner.Images.All(v.View, filter) {
		if backup.BoundTo != nil && backup.BoundTo.ID == f.server.ID {
			f.backups = append(f.backups, backup)
		}
	}
	return nil
}

func observeLocations(v *converge.View, f *facts) error {
	want := f.want
	tied := len(want.Networks)+len(want.Volumes) > 0 || want.IPv4.named()+want.IPv6.named() != ""
	if want.Location+want.Datacenter == "" && len(want.Fallbacks) == 0 && !tied {
		return nil
	}
	all := hetzner.Locations.All(v.View, nil)
	f.location = hetzner.Locations.Pick(all, cmp.Or(want.Location, want.datacenterLocation()))
	switch {
	case want.Location != "" && f.location == nil:
		return converge.About("location", hetzner.Locations.Missing(want.Location, all...))
	case want.Location == "" && want.Datacenter != "" && (f.location == nil || f.location.Name != want.datacenterLocation()):
		return hetzner.Refuse(hcloud.ErrorCodeNotFound, "resource (datacenter) does not exist: %s", want.Datacenter)
	}
	var err error
	if f.locations, _, err = converge.Resolve(v, hetzner.Locations, want.Fallbacks); f.location == nil && len(want.Fallbacks) == 0 {
		f.locations = all
	}
	return converge.About("fallback_locations", err)
}

func observeNameOwner(v *converge.View, f *facts) error {
	if f.want.ID != nil && (f.server == nil || f.want.Name != f.server.Name) {
		f.nameOwner = hetzner.Servers.Named(v.View, f.want.Name)
	}
	return nil
}

// observeBalancers finds who depends on an address that the server is to lose. It needs the other facts.
func observeBalancers(v *converge.View, f *facts) {
	current, named := PrimaryIP(f.server, hcloud.PrimaryIPTypeIPv4), f.primaryIPs[hcloud.PrimaryIPTypeIPv4]
	switch {
	case f.want.State == Absent:
		for _, balancer := range f.server.LoadBalancers {
			v.WaitFor(hetzner.LoadBalancers.Name, balancer.ID)
		}
	case current != nil && len(f.server.LoadBalancers) > 0 && (f.want.IPv4.None() || named != nil && named.ID != current.ID):
		f.balancers = converge.Holders(v, hetzner.LoadBalancers, func(b *hcloud.LoadBalancer) bool { return targetsPublicly(b.Targets, f.server.ID) })
	}
}
