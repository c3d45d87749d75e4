package server

import (
	"cmp"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/resource/network"
)

func ipRange(text string) *net.IPNet {
	_, parsed, _ := net.ParseCIDR(text)
	return parsed
}

var (
	fsn1 = &hcloud.Location{ID: 1, Name: "fsn1", NetworkZone: hcloud.NetworkZoneEUCentral}
	hel1 = &hcloud.Location{ID: 3, Name: "hel1", NetworkZone: hcloud.NetworkZoneEUCentral}

	debian = &hcloud.Image{ID: 1, Name: "debian-13", Architecture: hcloud.ArchitectureX86, Status: hcloud.ImageStatusAvailable, DiskSize: 5}
	lan    = &hcloud.Network{ID: 7, Name: "lan", IPRange: ipRange("10.0.0.0/16"), Subnets: []hcloud.NetworkSubnet{
		{Type: hcloud.NetworkSubnetTypeCloud, IPRange: ipRange("10.0.1.0/24"), NetworkZone: hcloud.NetworkZoneEUCentral},
	}}
)

func serverType(id int64, name string, disk int, architecture hcloud.Architecture) *hcloud.ServerType {
	return &hcloud.ServerType{ID: id, Name: name, Disk: disk, Architecture: architecture, Locations: []hcloud.ServerTypeLocation{{Location: fsn1, Available: true}}}
}

// existing returns the facts of a running, public server in lan, of which nothing is asked.
func existing() facts {
	s := &hcloud.Server{
		ID: 1, Name: "web", Status: hcloud.ServerStatusRunning, Location: fsn1, Image: debian,
		ServerType: serverType(1, "cx33", 80, hcloud.ArchitectureX86), PrimaryDiskSize: 80,
		PrivateNet: []hcloud.ServerPrivateNet{{Network: lan, IP: net.ParseIP("10.0.1.2")}},
	}
	s.PublicNet.IPv4 = hcloud.ServerPublicNetIPv4{ID: 4, IP: net.ParseIP("203.0.113.4")}
	return facts{want: Spec{Name: "web", State: Present}, server: s, attachedNetworks: []*hcloud.Network{lan}}
}

// Each of these changes one fact.
func allowStop(f *facts) { f.want.AllowStop = true }
func off(f *facts)       { f.server.Status = hcloud.ServerStatusOff }
func private(f *facts)   { f.server.PublicNet.IPv4 = hcloud.ServerPublicNetIPv4{} }
func protected(f *facts) { f.server.Protection = hcloud.ServerProtection{Delete: true, Rebuild: true} }
func hasVolume(f *facts) { f.server.Volumes = []*hcloud.Volume{{ID: 9}} }
func noIPv4(f *facts)    { f.want.IPv4.Enable = new(false) }
func noNetwork(f *facts) { f.want.Networks = []network.Attachment{} }
func larger(f *facts)    { f.serverType = serverType(2, "cx43", 160, hcloud.ArchitectureX86) }

func state(s State) func(*facts) { return func(f *facts) { f.want.State = s } }

func image(f *facts) { f.want.Image, f.image = debian.Name, debian }

func missing(f *facts) {
	f.want.Type, f.serverType, f.location, f.server, f.attachedNetworks = "cx33", f.server.ServerType, fsn1, nil, nil
	image(f)
}

func backupsOff(f *facts) {
	f.server.BackupWindow, f.backups, f.want.Backups = "22-02", []*hcloud.Image{{ID: 5}, {ID: 6}}, new(false)
}

func address(ip string) func(*facts) {
	return func(f *facts) {
		f.want.Networks = []network.Attachment{{Network: lan.Name, IP: netip.MustParseAddr(ip)}}
		f.attachments = []attach{{lan, f.want.Networks[0]}}
		pool := network.Pool{Network: lan}
		if f.server != nil {
			pool.Own = addrs([]net.IP{f.server.PrivateNet[0].IP})
		}
		f.pools = map[int64]network.Pool{lan.ID: pool}
	}
}

func volumeIn(location *hcloud.Location, holder *hcloud.Server) func(*facts) {
	return func(f *facts) {
		f.volumes = []*hcloud.Volume{{ID: 9, Name: "data", Location: location, Server: holder}}
	}
}

func TestPlans(t *testing.T) {
	type given = []func(*facts)
	const harmless = converge.Effect(0)
	for name, c := range map[string]struct {
		given   given
		changes string
		effects converge.Effect
		refusal string
	}{
		"nothing is asked":               {},
		"the address that it has":        {given: given{address("10.0.1.2")}},
		"present leaves it off":          {given: given{off}},
		"absent, and it is":              {given: given{missing, state(Absent)}},
		"a new server":                   {given: given{missing}, changes: "create"},
		"gets its address before a boot": {given: given{missing, address("10.0.1.9")}, changes: "create, attach network lan as 10.0.1.9, start"},
		"needs an interface":             {given: given{missing, noIPv4, func(f *facts) { f.want.IPv6.Enable = new(false) }}, refusal: "neither a public IP nor"},

		"a resize needs consent":    {given: given{larger}, refusal: "must be off to resize to cx43"},
		"a resize":                  {given: given{larger, allowStop}, changes: "shut down, resize to cx43, start", effects: converge.Disrupts | converge.Stops},
		"a resize while off":        {given: given{larger, off}, changes: "resize to cx43"},
		"changes share one stop":    {given: given{larger, noIPv4, allowStop}, changes: "shut down, unassign 203.0.113.4, resize to cx43, start", effects: converge.Disrupts | converge.Stops},
		"a disk cannot shrink":      {given: given{allowStop, func(f *facts) { f.serverType = serverType(2, "cx23", 40, hcloud.ArchitectureX86) }}, refusal: "cannot shrink"},
		"an architecture is fixed":  {given: given{allowStop, func(f *facts) { f.serverType = serverType(2, "cax31", 160, hcloud.ArchitectureARM) }}, refusal: "its architecture is x86"},
		"a crashed run is finished": {given: given{off, func(f *facts) { f.server.Labels = map[string]string{ResumeLabel: ""} }}, changes: "start"},
		"a locked server":           {given: given{state(Stopped), func(f *facts) { f.server.Locked = true }}, refusal: "Hetzner has locked"},

		"a new address is an outage": {given: given{address("10.0.1.9")}, changes: "detach network lan, attach network lan as 10.0.1.9", effects: converge.Disrupts},
		"but not while off":          {given: given{address("10.0.1.9"), off}, changes: "detach network lan, attach network lan as 10.0.1.9"},
		"an address in no subnet":    {given: given{address("10.0.2.9")}, refusal: "10.0.2.9"},
		"the last interface stays":   {given: given{private, noNetwork}, refusal: "neither a public IP nor"},
		"no IPv4 needs consent":      {given: given{noIPv4}, refusal: "must be off"},

		"a volume":            {given: given{volumeIn(fsn1, nil)}, changes: "attach volume data"},
		"a volume elsewhere":  {given: given{volumeIn(hel1, nil)}, refusal: "is in hel1"},
		"another's volume":    {given: given{volumeIn(fsn1, &hcloud.Server{ID: 2})}, refusal: "attached to server 2"},
		"backups are kept":    {given: given{backupsOff}, refusal: "has 2 backups"},
		"unless they may go":  {given: given{backupsOff, func(f *facts) { f.want.AllowDataLoss = true }}, changes: "disable backups", effects: converge.LosesData},
		"a rebuild":           {given: given{state(Rebuild), image}, changes: "rebuild from debian-13", effects: converge.Disrupts | converge.LosesData},
		"a protected rebuild": {given: given{state(Rebuild), image, protected}, refusal: "protected"},

		"a deletion":                  {given: given{state(Absent)}, changes: "delete", effects: converge.Deletes},
		"shuts down for a volume":     {given: given{state(Absent), hasVolume}, changes: "shut down, delete", effects: converge.Disrupts | converge.Stops | converge.Deletes},
		"a protected deletion":        {given: given{state(Absent), protected}, refusal: "protected"},
		"an id and a name that clash": {given: given{state(Absent), func(f *facts) { f.want.ID, f.want.Name = &f.server.ID, "db" }}, refusal: `is named "web"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := existing()
			for _, change := range c.given {
				change(&f)
			}
			plan, err := decide(f)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("got the error %v, want %s", err, cmp.Or(c.refusal, "none"))
			}
			effects := harmless
			for _, step := range plan.Steps {
				effects |= step.Effect
			}
			if changes := strings.Join(plan.Changes(), ", "); changes != c.changes || effects != c.effects {
				t.Errorf("got %q with the effects %b, want %q with %b", changes, effects, c.changes, c.effects)
			}
		})
	}
}
