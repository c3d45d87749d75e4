package module

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/rdns"
)

type rdnsResult struct {
	Server       *string `json:"server" doc:"The server's name, or null."`
	FloatingIP   *string `json:"floating_ip" doc:"The floating IP's name, or null."`
	LoadBalancer *string `json:"load_balancer" doc:"The load balancer's name, or null."`
	PrimaryIP    *string `json:"primary_ip,omitempty" doc:"The primary IP's name, if the task names one."`
	IP           string  `json:"ip_address" doc:"The address."`
	Host         string  `json:"dns_ptr" doc:"Its record."`
}

// rdnsModule runs the writer for the kind that the task names.
func rdnsModule() module {
	owners := map[string]module{
		"server": rdnsOf(hetzner.Servers), "floating_ip": rdnsOf(hetzner.FloatingIPs), "load_balancer": rdnsOf(hetzner.LoadBalancers), "primary_ip": rdnsOf(hetzner.PrimaryIPs),
	}
	return module{owners["server"].Module, func(ctx context.Context, c *call) (ansible.Result, error) {
		for option, owner := range owners {
			if c.Named(option) {
				return owner.main(ctx, c)
			}
		}
		return ansible.Result{}, c.needOne(rdnsOwners...)
	}}
}

var rdnsOwners = []string{"server", "floating_ip", "load_balancer", "primary_ip"}

func rdnsOf[T any](kind hetzner.Kind[T]) module {
	spec := table(required(text("ip_address", "One of its public addresses.")), text("dns_ptr", "The host name. Without it the record is reset."))
	for _, option := range rdnsOwners {
		spec.Options = append(spec.Options, text(option, "The name or id of what has the address. Give one of these four."))
	}
	spec.RequiredOneOf, spec.MutuallyExclusive = [][]string{rdnsOwners}, [][]string{rdnsOwners}
	return writer[T, rdnsResult]{
		name: "rdns", summary: "Manage the PTR record of an address", spec: spec, kind: kind,
		plan: partOf(kind, kind.Name, func(c *call, _ *converge.View, owner *T) (converge.Plan, error) {
			ip, err := netip.ParseAddr(c.ref("ip_address"))
			switch {
			case err != nil:
				return converge.Plan{}, fmt.Errorf("The given IP address is not valid: %s", c.ref("ip_address")) //nolint:staticcheck // playbooks match on it
			case c.absent():
				return rdns.PlanAddress(kind, owner, ip, "")
			case c.Given("dns_ptr") && c.ref("dns_ptr") == "": // an empty variable must not reset it
				return converge.Plan{}, c.need("dns_ptr")
			}
			return rdns.PlanAddress(kind, owner, ip, c.ref("dns_ptr"))
		}),
		result: func(c *call, _ *hetzner.View, owner *T) *rdnsResult {
			ip, _ := netip.ParseAddr(c.ref("ip_address"))
			names := map[string]*string{kind.Name: &kind.Entry(owner).Name}
			if host := rdns.HostOf(owner, ip); host != "" {
				return &rdnsResult{names["server"], names["floating_ip"], names["load_balancer"], names["primary_ip"], ip.String(), host}
			}
			return nil
		},
	}.module()
}
