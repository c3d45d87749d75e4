package sim

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const defaultLocation = "fsn1"

// seeding returns a call that runs the API's own checks on what a test adds.
func (p *Project) seeding() *call { return p.newCall(nil, true) }

// idOf returns the id of a record that was just added, unless err says that it was not.
func idOf[T record](t *table[T], name string, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return t.byName[name].base().ID, nil
}

func (in Server) seed(p *Project) (int64, error) {
	c := p.seeding()
	d, err := in.draft(c)
	if err != nil {
		return 0, err
	}
	if err := c.checkDraft(d); err != nil {
		return 0, err
	}
	return c.install(d).ID, nil
}

func (in Server) draft(c *call) (draft, error) {
	e, err := newEntity(c, &c.servers, naming{in.Name, in.Labels})
	if _, taken := c.servers.position(in.ID); taken || in.ID < 0 {
		err = invalid("id", "%d is taken or negative", in.ID)
	}
	e.ID, e.Created = cmp.Or(in.ID, e.ID), stamp(cmp.Or(in.Created, e.Created))
	e.protected, e.barred = in.Protected, in.Locked
	d := draft{server: &server{
		entity: e, status: cmp.Or(in.Status, running), addresses: map[string]*primaryIP{},
		backups: in.Backups, ignoresShutdown: in.IgnoresShutdown, details: ServerDetails{UserData: in.UserData},
	}}
	if in.Rescue {
		d.rescueUntil = c.now.Add(rescueTime)
	}
	var typeErr, locationErr error
	d.serverType, typeErr = c.serverTypes.find(reference(cmp.Or(in.Type, "cx23")))
	d.location, locationErr = c.locations.find(reference(cmp.Or(in.Location, defaultLocation)))
	if err := cmp.Or(err, typeErr, locationErr, oneOf("status", d.status, serverStatuses...)); err != nil {
		return d, err
	}
	err = cmp.Or(in.draftImage(c, d), in.draftTies(c, &d), d.seedAddress(c, ipv4, in.IPv4), d.seedAddress(c, ipv6, in.IPv6))
	return d, err
}

func (in Server) draftImage(c *call, d draft) (err error) {
	if in.Image == None {
		return nil
	}
	ref := reference(cmp.Or(in.Image, "debian-12"))
	for _, i := range c.images.items {
		if i.Name == "" && i.Description == string(ref) && i.Architecture == d.serverType.Architecture {
			ref = referenceTo(i.ID)
		}
	}
	d.image, err = c.findImage(ref, d.serverType.Architecture)
	return err
}

func (in Server) draftTies(c *call, d *draft) error {
	var keysErr, firewallsErr, volumesErr, groupErr, networksErr error
	d.details.SSHKeys, keysErr = keyNames(c.Project, in.SSHKeys)
	d.firewalls, firewallsErr = findAll(&c.firewalls, in.Firewalls)
	d.volumes, volumesErr = findAll(&c.volumes, in.Volumes)
	if in.PlacementGroup != "" {
		d.placementGroup, groupErr = c.placementGroups.find(reference(in.PlacementGroup))
	}
	d.places, networksErr = c.places(in.Networks)
	return cmp.Or(keysErr, firewallsErr, volumesErr, groupErr, networksErr)
}

func (d draft) seedAddress(c *call, family, text string) error {
	ip, named := c.primaryIPs.byName[text]
	switch {
	case text == None:
	case text == "" || named:
		d.addresses[family] = ip
	default:
		a, err := parseAddress(family, text)
		d.addresses[family] = &primaryIP{address: a, Location: d.location}
		return err
	}
	return nil
}

func (p *Project) places(attachments []Attachment) ([]attachInput, error) {
	var places []attachInput
	for _, a := range attachments {
		n, err := p.networks.find(reference(a.Network))
		if err != nil {
			return nil, err
		}
		places = append(places, attachInput{Network: n.ID, IP: a.IP, AliasIPs: a.AliasIPs})
	}
	return places, nil
}

func (in Network) seed(p *Project) (int64, error) {
	create := createNetworkInput{naming: naming{in.Name, in.Labels}, rangeInput: rangeInput{cmp.Or(in.IPRange, "10.0.0.0/16")}}
	if in.Subnets == nil {
		in.Subnets = []string{create.IPRange}
	}
	for _, ipRange := range in.Subnets {
		create.Subnets = append(create.Subnets, subnetInput{rangeInput: rangeInput{ipRange}, Type: "cloud", Zone: cmp.Or(in.Zone, zones[0])})
	}
	for _, destination := range slices.Sorted(maps.Keys(in.Routes)) {
		create.Routes = append(create.Routes, route{destination, in.Routes[destination]})
	}
	_, err := p.seeding().createNetwork(create)
	return idOf(&p.networks, in.Name, err)
}

func (in Firewall) seed(p *Project) (int64, error) {
	c := p.seeding()
	e, err := newEntity(c, &c.firewalls, naming{in.Name, in.Labels})
	if err != nil {
		return 0, err
	}
	var scopes []scope
	for _, text := range in.Selectors {
		scopes = append(scopes, scope{Type: "label_selector", Selection: &selectorRef{text}})
	}
	f := &firewall{entity: e, Rules: []rule{}}
	subjects, err := c.subjects(f, scopes, c.checkApply)
	if err != nil {
		return 0, err
	}
	for _, s := range subjects {
		f.add(s)
	}
	return c.firewalls.add(f).ID, nil
}

func (in Volume) seed(p *Project) (int64, error) {
	_, _, err := p.seeding().newVolume(createVolumeInput{
		naming: naming{in.Name, in.Labels}, Size: cmp.Or(in.Size, minVolumeSize), Location: reference(cmp.Or(in.Location, defaultLocation)),
	})
	return idOf(&p.volumes, in.Name, err)
}

// chosenAddress parses an address that a test may have left empty, and then returns nil.
func chosenAddress(family, text string) (*address, error) {
	if text == "" {
		return nil, nil
	}
	a, err := parseAddress(family, text)
	return &a, err
}

func (in PrimaryIP) seed(p *Project) (int64, error) {
	family := cmp.Or(in.Type, ipv4)
	chosen, err := chosenAddress(family, in.IP)
	if err != nil {
		return 0, err
	}
	if _, err := p.seeding().createPrimaryIP(createPrimaryIPInput{
		naming: naming{in.Name, in.Labels}, Family: family, Location: reference(cmp.Or(in.Location, defaultLocation)), AutoDelete: in.AutoDelete,
	}); err != nil {
		return 0, err
	}
	ip := p.primaryIPs.byName[in.Name]
	ip.address = *cmp.Or(chosen, &ip.address)
	return ip.ID, nil
}

func (in PlacementGroup) seed(p *Project) (int64, error) {
	_, err := p.seeding().createPlacementGroup(createPlacementGroupInput{naming{in.Name, in.Labels}, "spread"})
	return idOf(&p.placementGroups, in.Name, err)
}

func (in SSHKey) seed(p *Project) (int64, error) {
	if in.PublicKey == "" {
		sum := sha256.Sum256([]byte(in.Name))
		key, err := ssh.NewPublicKey(ed25519.PublicKey(sum[:]))
		if err != nil {
			return 0, err
		}
		in.PublicKey = strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
	}
	_, err := p.seeding().createSSHKey(createSSHKeyInput{naming{in.Name, in.Labels}, in.PublicKey})
	return idOf(&p.sshKeys, in.Name, err)
}

func (in LoadBalancer) seed(p *Project) (int64, error) {
	places, placesErr := p.places(in.Networks)
	chosen, addressErr := chosenAddress(ipv4, in.IPv4)
	if err := cmp.Or(placesErr, addressErr); err != nil {
		return 0, err
	}
	lb, err := p.seeding().newLoadBalancer(createLoadBalancerInput{
		naming: naming{in.Name, in.Labels}, lbTypeInput: lbTypeInput{"lb11"},
		Location: reference(cmp.Or(in.Location, defaultLocation)), PublicInterface: new(!in.PrivateOnly),
	}, places)
	if err != nil {
		return 0, err
	}
	lb.ipv4.address = *cmp.Or(chosen, &lb.ipv4.address)
	return lb.ID, nil
}

func (in Certificate) seed(p *Project) (int64, error) {
	c := p.seeding()
	_, err := c.createCertificate(createCertificateInput{naming: naming{in.Name, in.Labels}, Type: "managed", Domains: []string{"www.example.com"}})
	c.endOwnActions()
	return idOf(&p.certificates, in.Name, err)
}
