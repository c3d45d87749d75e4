package module

import (
	"cmp"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/floatingip"
	"github.com/hstage/hstage/pkg/resource/server"
)

type floatingIPResult struct {
	protectedHead
	Description  *string               `json:"description" doc:"The description, or null."`
	IP           string                `json:"ip" doc:"The address, or the /64 network."`
	Type         hcloud.FloatingIPType `json:"type" doc:"ipv4 or ipv6."`
	HomeLocation string                `json:"home_location" doc:"The location's name."`
	Server       *string               `json:"server" doc:"The name of its server, or null."`
}

func describeFloatingIP(_ *call, v *hetzner.View, ip *hcloud.FloatingIP) *floatingIPResult {
	address := server.Address(&hcloud.PrimaryIP{Type: hcloud.PrimaryIPType(ip.Type), IP: ip.IP, Network: ip.Network})
	return &floatingIPResult{headOf(hetzner.FloatingIPs, ip), convert.OrNil(ip.Description), address, ip.Type, ip.HomeLocation.Name, holderName(v, ip.Server)}
}

func floatingIPModule() module {
	spec := identified(
		familyOption, text("home_location", "Where to create it. This or `server` is needed for that."),
		text("server", "The server to assign it to. Without this option it is unassigned."),
		flag("force", "Take it from the server that has it, to assign it to another or to delete it."),
		text("description", "A note."), protectionOption,
	)
	spec.MutuallyExclusive = [][]string{{"home_location", "server"}}
	return writer[hcloud.FloatingIP, floatingIPResult]{
		name: "floating_ip", summary: "Manage a floating IP", spec: spec, kind: hetzner.FloatingIPs, result: describeFloatingIP,
		plan: whole(hetzner.FloatingIPs, []string{"type"}, planFloatingIP),
	}.module()
}

func planFloatingIP(c *call, v *converge.View, want resource.Identity, has *hcloud.FloatingIP) (converge.Plan, error) {
	want.MayRelease = always
	spec := floatingip.Spec{
		Identity: keepName(c, hetzner.FloatingIPs, want, has), Type: c.String("type"), HomeLocation: c.ref("home_location"),
		Description: given(c.Args, "description", c.String), Server: new(c.ref("server")),
	}
	var wanted, holder *hcloud.Server
	var err error
	if c.Given("server") && !want.Absent { // an empty variable must not unassign it
		wanted, err = find(c, v, hetzner.Servers, "server")
	}
	if has == nil {
		err = cmp.Or(c.needOne("home_location", "server"), err, checkHome(v, spec.HomeLocation))
	} else if has.Server != nil && v.Complete() {
		holder = hetzner.Servers.WithID(v.View, has.Server.ID)
	}
	if err != nil {
		return converge.Plan{}, err
	}
	if holder != nil && !c.Bool("force") && (want.Absent || wanted != nil && wanted.ID != holder.ID) {
		c.Warn(fmt.Sprintf("floating IP %q is assigned to server %q, and stays there; force: true takes it away", has.Name, holder.Name))
		if want.Absent {
			return converge.Plan{}, nil
		}
		spec.Server = nil
	}
	return spec.Plan(v)
}

// checkHome words an unknown location as Hetzner does for the official module, which then sends none.
func checkHome(v *converge.View, location string) error {
	if _, err := converge.One(v, hetzner.Locations, location); err != nil {
		return fmt.Errorf("%s: %w", err.Error(), hetzner.Invalid("home_location", "invalid input in fields 'server', 'home_location'"))
	}
	return nil
}

func floatingIPInfoModule() module {
	return reader[hcloud.FloatingIP, floatingIPResult]{kind: hetzner.FloatingIPs, options: selectorOption, result: describeFloatingIP}.module()
}
