package stage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/firewall"
	"github.com/hstage/hstage/pkg/resource/network"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/file"
)

// place returns a Spec that says only where a member should be.
func (b *builder) place(m file.Member) server.Spec {
	spec := server.Spec{Location: m.Location, Datacenter: m.Datacenter, Fallbacks: m.Fallbacks}
	if m.Datacenter == "" {
		spec.Location = cmp.Or(m.Location, b.file.Location)
	}
	return spec
}

// server plans with every consent given. What it then needs is asked for afterwards.
func (b *builder) server(it *item, m file.Member) server.Spec {
	s := b.place(m)
	s.Name, s.Labels, s.State = it.name, b.labels(it), cmp.Or(server.State(m.State), server.Present)
	s.Type, s.UpgradeDisk = m.Type, *cmp.Or(m.UpgradeDisk, new(false))
	s.Image, s.AllowDeprecatedImage = b.file.Expand(it.want, "image", m.Image), *cmp.Or(m.AllowDeprecatedImage, new(false))
	s.UserData, s.Backups, s.Protected = m.UserData, m.Backups, m.Protected
	s.AllowStop, s.AllowDataLoss, s.KeepRescue, s.NoteUserData, s.DirectFirewalls = true, true, true, true, true
	s.Turns = b.groupOf(it)
	if text, joins := b.Cluster.UserData[it.want.Key]; joins {
		s.UserData = &text
	}
	if s.Ready = m.Ready; m.Ready != nil {
		s.Peers = b.inService(it.want.Entry)
	}
	if m.ShutdownTimeout != nil {
		s.ShutdownTimeout = new(time.Duration(*m.ShutdownTimeout) * time.Second)
	}
	s.Volumes, s.Firewalls = b.refs(it, "volumes", volumes, m.Volumes), b.refs(it, "firewalls", firewalls, m.Firewalls)
	s.PlacementGroup = b.optionalRef(it, "placement_group", placementGroups, m.PlacementGroup)
	s.IPv4, s.IPv6 = b.publicIP(it, "ipv4", m.IPv4, m.EnableIPv4), b.publicIP(it, "ipv6", m.IPv6, m.EnableIPv6)
	if m.DefaultFirewalls && !isPublic(it, s) {
		s.Firewalls = nil // Hetzner applies none to such a server
	}
	s.Networks = b.attachments(it, m)
	for _, ref := range s.Volumes {
		if volume := b.loose[ref]; volume != nil {
			it.problems.Add("volumes", fmt.Errorf(`%s has server: "", but is listed here; keep one`, volume.want.Path))
		}
	}
	if it.have != nil {
		s.ID = &it.have.ID
	} else {
		s.SSHKeys = b.keysOf(it, m)
	}
	return s
}

// keysOf returns the SSH keys for a new server.
func (b *builder) keysOf(it *item, m file.Member) []string {
	if m.SSHKeys == nil {
		it.problems.Add("ssh_keys", errors.New("a new server with no SSH key gets a root password; name a key in ssh_keys, or say ssh_keys: []"))
	}
	return b.refs(it, "ssh_keys", sshKeys, m.SSHKeys)
}

// inService returns the members of a group that exist, and are to run.
func (b *builder) inService(group string) (refs []string) {
	for _, it := range b.members[[2]string{servers, group}] {
		if it.have != nil && it.want.Settings.(file.Member).State != string(server.Stopped) {
			refs = append(refs, it.ref())
		}
	}
	return refs
}

// isPublic reports whether a server is to have a public address.
func isPublic(it *item, s server.Spec) bool {
	has, _ := cmp.Or(it.have, &hetzner.Entry{}).Record.(*hcloud.Server)
	gets := func(ip server.PublicIP, family hcloud.PrimaryIPType) bool {
		return !ip.None() && (has == nil || ip != server.PublicIP{} || server.PrimaryIP(has, family) != nil)
	}
	return gets(s.IPv4, hcloud.PrimaryIPTypeIPv4) || gets(s.IPv6, hcloud.PrimaryIPTypeIPv6)
}

func (b *builder) publicIP(it *item, family string, ref *string, enable *bool) server.PublicIP {
	ip := server.PublicIP{Ref: b.optionalRef(it, family, primaryIPs, ref), Enable: enable}
	for _, declared := range b.ips[it] {
		if declared.want.Settings.(file.PrimaryIP).Type != family {
			continue
		}
		if ip.Ref != nil && *ip.Ref != declared.ref() {
			it.problems.Add(family, fmt.Errorf("%s gives it an %s, and so does another key; keep one", declared.want.Path, family))
		}
		ip.Ref = new(declared.ref())
	}
	if ip.None() && *cmp.Or(ip.Ref, new("")) != "" {
		it.problems.Add("enable_"+family, fmt.Errorf("it is given a primary IP, but enable_%s is false", family))
	}
	return ip
}

// attachments returns a member's networks. Where the file names none, it only leaves those that are to be deleted.
func (b *builder) attachments(it *item, m file.Member) []network.Attachment {
	attachments := []network.Attachment{}
	for i, entry := range m.Networks {
		if a := b.attachment(it, fmt.Sprintf("private_networks[%d]", i), entry.Value, m.Offset); a != nil {
			attachments = append(attachments, *a)
		}
	}
	if m.Networks != nil {
		return attachments
	}
	has, _ := cmp.Or(it.have, &hetzner.Entry{}).Record.(*hcloud.Server)
	if has == nil || !slices.ContainsFunc(has.PrivateNet, func(n hcloud.ServerPrivateNet) bool { return b.goes(networks, n.Network.ID) }) {
		return nil
	}
	for _, n := range has.PrivateNet {
		if !b.goes(networks, n.Network.ID) {
			attachments = append(attachments, network.Attachment{Network: strconv.FormatInt(n.Network.ID, 10)})
		}
	}
	return attachments
}

// attachment returns nil after a problem. offset is added to the address.
func (b *builder) attachment(it *item, key string, entry file.Attachment, offset int) *network.Attachment {
	in := b.find(it, key, networks, entry.Name)
	a, err := network.ParseAttachment(entry.Name, entry.IP, entry.IPRange, entry.Aliases)
	if it.problems.Add(key, err); in == nil || err != nil {
		return nil
	}
	if a.Network = in.ref(); a.IP.IsValid() {
		address := a.IP.As4()
		binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])+uint32(offset))
		if a.IP = netip.AddrFrom4(address); !a.Accepts(a.IP) {
			it.problems.Add(key, fmt.Errorf("counting up gives %s the address %s, which is outside ip_range or one of alias_ips", it, a.IP))
		}
	}
	return &a
}

func (b *builder) addServer(it *item, spec server.Spec) {
	if it.have == nil {
		b.add(newServers, it, newServer{spec, isPublic(it, spec), b.selects(spec.Labels)})
		return
	}
	b.add(existingServers, it, spec)
	for family, want := range map[hcloud.PrimaryIPType]server.PublicIP{hcloud.PrimaryIPTypeIPv4: spec.IPv4, hcloud.PrimaryIPTypeIPv6: spec.IPv6} {
		current := server.PrimaryIP(it.have.Record.(*hcloud.Server), family)
		if current != nil && !it.held() && (want.None() || want.Ref != nil && hetzner.ParseID(*want.Ref) != current.ID) {
			b.addOldIP(it, current.ID)
		}
	}
}

// addOldIP deletes an IP that a server gives up, if that came with the server and would have gone with it.
// Nobody would notice that it is still billed.
func (b *builder) addOldIP(holder *item, id int64) {
	e := hetzner.PrimaryIPs.EntryWithID(b.view, id)
	it := &item{kind: primaryIPs, have: e, goes: true, keys: holder.keys, note: "it came with " + holder.name + ", which gives it up"}
	if hasAutoDelete(e) && (len(e.Labels) == 0 || b.owns(e)) && b.itemOf(primaryIPs, id) == nil {
		it.name = e.Name
		b.survey.add(it, e)
	}
}

// hasAutoDelete reports whether e is an IP that Hetzner deletes with whichever server has it.
func hasAutoDelete(e *hetzner.Entry) bool {
	ip, isIP := recordOf(e).(*hcloud.PrimaryIP)
	return isIP && ip.AutoDelete
}

// deletedWith returns the IPs that Hetzner would delete with a server.
func (s *survey) deletedWith(it *item) (ips []*hetzner.Entry) {
	if has, isServer := recordOf(it.have).(*hcloud.Server); isServer && it.goes {
		for _, id := range []int64{has.PublicNet.IPv4.ID, has.PublicNet.IPv6.ID} {
			if e := hetzner.PrimaryIPs.EntryWithID(s.view, id); hasAutoDelete(e) {
				ips = append(ips, e)
			}
		}
	}
	return ips
}

// selects reports whether a firewall's selector that outlasts the run matches these labels.
func (b *builder) selects(labels map[string]string) bool {
	for _, e := range b.entries[firewalls] {
		it := b.itemOf(firewalls, e.ID)
		replaced := it != nil && !it.held() && (it.goes || it.want != nil && it.want.Settings.(file.Firewall).ApplyTo != nil)
		if !replaced && firewall.Selects(e.Record.(*hcloud.Firewall), labels) {
			return true
		}
	}
	return slices.ContainsFunc(b.selectors, func(text string) bool {
		selector, err := hetzner.ParseSelector(text)
		return err == nil && selector.Matches(labels)
	})
}

// newServer also sees to it that a server with a public address is never without a firewall by mistake.
type newServer struct {
	server.Spec
	public, selected bool
}

func (n newServer) Plan(v *converge.View) (converge.Plan, error) {
	plan, err := n.Spec.Plan(v)
	if !n.public || plan.Before != nil || errors.As(err, new(converge.Busy)) {
		return plan, err
	}
	problems, count := converge.ProblemsIn(err), len(n.Firewalls)
	for _, f := range converge.Holders(v, hetzner.Firewalls, func(f *hcloud.Firewall) bool { return firewall.Selects(f, n.Labels) }) {
		v.WaitFor(firewalls, f.ID)
		if !slices.ContainsFunc(n.Firewalls, func(ref string) bool { return hetzner.RefersTo(ref, f.ID, f.Name) }) {
			count++
		}
	}
	switch {
	case n.Firewalls == nil && !n.selected:
		problems.Add("firewalls", errors.New("a new server with a public address and no firewall is open to all; name one in firewalls, or say firewalls: []"))
	case count > hetzner.MaxFirewalls && len(n.Firewalls) <= hetzner.MaxFirewalls:
		problems.Add("firewalls", fmt.Errorf("with those that selectors apply it would have %d firewalls, and Hetzner allows %d", count, hetzner.MaxFirewalls))
	}
	return plan, problems.Err()
}
