package module

import (
	"cmp"
	"fmt"
	"net"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
)

type balancerBrief struct {
	protectedHead
	IPv4          *string `json:"ipv4_address" doc:"The public address."`
	IPv6          *string `json:"ipv6_address" doc:"The public address."`
	PrivateIP     *string `json:"private_ipv4_address" doc:"The address in its network, or null."`
	Type          string  `json:"load_balancer_type" doc:"The type's name."`
	Location      string  `json:"location" doc:"The location's name."`
	DisablePublic bool    `json:"disable_public_interface" doc:"Whether its public interface is off."`
}

func briefOfBalancer(b *hcloud.LoadBalancer) balancerBrief {
	spell := func(ip net.IP) *string {
		if ip == nil {
			return nil
		}
		return new(ip.String())
	}
	var private net.IP
	if len(b.PrivateNet) > 0 {
		private = b.PrivateNet[0].IP
	}
	return balancerBrief{
		headOf(hetzner.LoadBalancers, b), spell(b.PublicNet.IPv4.IP), spell(b.PublicNet.IPv6.IP), spell(private), b.LoadBalancerType.Name, b.Location.Name, !b.PublicNet.Enabled,
	}
}

type balancerResult struct {
	balancerBrief
	Algorithm hcloud.LoadBalancerAlgorithmType `json:"algorithm" doc:"How it chooses a target."`
}

func balancerModule() module {
	spec := identified(
		text("load_balancer_type", "Needed to create."),
		text("location", "Where to create it. This or `network_zone` is needed for that."), text("network_zone", "A zone, in which Hetzner chooses the location."),
		text("algorithm", "`round_robin` for a new one. Omitted, it is left alone.", "round_robin", "least_connections"),
		flag("disable_public_interface", "It needs a network, so it cannot hold for a new one. Omitted, that is left alone."), protectionOption,
	)
	spec.MutuallyExclusive = [][]string{{"location", "network_zone"}}
	return writer[hcloud.LoadBalancer, balancerResult]{
		name: "load_balancer", summary: "Manage a load balancer", spec: spec, kind: hetzner.LoadBalancers,
		plan: whole(hetzner.LoadBalancers, []string{"load_balancer_type"}, planBalancer),
		result: func(_ *call, _ *hetzner.View, b *hcloud.LoadBalancer) *balancerResult {
			return &balancerResult{briefOfBalancer(b), b.Algorithm.Type}
		},
	}.module()
}

func planBalancer(c *call, v *converge.View, want resource.Identity, has *hcloud.LoadBalancer) (converge.Plan, error) {
	if err := c.needOne("location", "network_zone"); err != nil && has == nil {
		return converge.Plan{}, err
	}
	spec := loadbalancer.Spec{
		Identity: keepName(c, hetzner.LoadBalancers, want, has), Type: c.ref("load_balancer_type"), Algorithm: c.String("algorithm"), Location: c.ref("location"), Zone: c.ref("network_zone"),
	}
	if disable := c.Bool("disable_public_interface"); disable && (has == nil || c.creating) {
		c.Warn(fmt.Sprintf("load balancer %q is made with its public interface on; run this task again once it has a network", want.Name))
	} else if c.Given("disable_public_interface") {
		spec.Public = new(!disable)
	}
	return spec.Plan(v)
}

type targetBrief struct {
	Type         hcloud.LoadBalancerTargetType `json:"type" doc:"server, label_selector or ip. Of the keys with these names it has that one."`
	Server       string                        `json:"server,omitempty" doc:"The server's name."`
	Selector     string                        `json:"label_selector,omitempty" doc:"The selector."`
	IP           string                        `json:"ip,omitempty" doc:"The address."`
	UsePrivateIP *bool                         `json:"use_private_ip" doc:"Whether it is reached in the private network; null for an ip."`
}

func briefOfTarget(v *hetzner.View, t hcloud.LoadBalancerTarget) targetBrief {
	brief := targetBrief{Type: t.Type, UsePrivateIP: &t.UsePrivateIP}
	switch {
	case t.Server != nil:
		brief.Server = *holderName(v, t.Server.Server)
	case t.LabelSelector != nil:
		brief.Selector = t.LabelSelector.Selector
	case t.IP != nil:
		brief.IP, brief.UsePrivateIP = t.IP.IP, nil
	}
	return brief
}

type targetResult struct {
	targetBrief
	Balancer string `json:"load_balancer" doc:"The load balancer's name."`
}

// target returns the task's target, with its server by id.
func (c *call) target(v *hetzner.View) loadbalancer.Target {
	switch private := c.Bool("use_private_ip"); c.String("type") {
	case "server":
		return loadbalancer.Target{Servers: []string{fmt.Sprint(cmp.Or(named(c, v, hetzner.Servers, "server"), &hcloud.Server{}).ID)}, UsePrivateIP: private}
	case "label_selector":
		return loadbalancer.Target{LabelSelector: c.ref("label_selector"), UsePrivateIP: private}
	}
	return loadbalancer.Target{IP: c.ref("ip")}
}

func targetModule() module {
	return writer[hcloud.LoadBalancer, targetResult]{
		name: "load_balancer_target", summary: "Manage a target of a load balancer", kind: hetzner.LoadBalancers,
		spec: table(
			reference("load_balancer"), required(text("type", "Which of the next three options names the target.", "server", "label_selector", "ip")),
			text("server", "A server's name or id."), text("label_selector", "A selector of servers."), text("ip", "The address of a dedicated server."),
			withDefault(false, flag("use_private_ip", "Reach servers in the private network. A target that exists stays as it is, with a warning.")),
		),
		plan: partOf(hetzner.LoadBalancers, "load_balancer", planTarget),
		result: func(c *call, v *hetzner.View, b *hcloud.LoadBalancer) *targetResult {
			if has := c.target(v).In(b); has != nil {
				return &targetResult{briefOfTarget(v, *has), b.Name}
			}
			return nil
		},
	}.module()
}

func planTarget(c *call, v *converge.View, b *hcloud.LoadBalancer) (converge.Plan, error) {
	want, err := c.target(v.View), c.need(c.String("type"))
	has := want.In(b)
	if want.Servers != nil && err == nil {
		want.Servers = []string{c.ref("server")}
		_, err = c.namedServer(v)
	}
	if err != nil {
		return converge.Plan{}, err
	}
	if has != nil && has.IP == nil && !c.absent() && has.UsePrivateIP != want.UsePrivateIP && c.Given("use_private_ip") {
		c.Warn(fmt.Sprintf("the target has use_private_ip: %t, and keeps that; to change it, remove the target in a task of its own", has.UsePrivateIP))
	}
	return want.PlanIn(v, b.ID, c.absent())
}

type balancerInfo struct {
	balancerBrief
	Targets  []targetInfo   `json:"targets" doc:"The targets."`
	Services []serviceBrief `json:"services" doc:"The services."`
}

type targetInfo struct {
	targetBrief
	Health []healthInfo `json:"health_status,omitzero" doc:"For each service; a selector has none."`
}

type healthInfo struct {
	ListenPort int                                         `json:"listen_port" doc:"The service."`
	Status     hcloud.LoadBalancerTargetHealthStatusStatus `json:"status" doc:"healthy, unhealthy or unknown."`
}

func balancerInfoModule() module {
	return reader[hcloud.LoadBalancer, balancerInfo]{kind: hetzner.LoadBalancers, options: selectorOption, result: func(_ *call, v *hetzner.View, b *hcloud.LoadBalancer) *balancerInfo {
		info := &balancerInfo{briefOfBalancer(b), []targetInfo{}, []serviceBrief{}}
		for _, t := range b.Targets {
			if t.Server != nil {
				resource.ListIfSeveral(v, hetzner.Servers, len(b.Targets))
			}
			target := targetInfo{targetBrief: briefOfTarget(v, t)}
			if t.LabelSelector == nil {
				target.Health = each(t.HealthStatus, func(h hcloud.LoadBalancerTargetHealthStatus) healthInfo { return healthInfo{h.ListenPort, h.Status} })
			}
			info.Targets = append(info.Targets, target)
		}
		for _, s := range b.Services {
			brief := briefOfService(v, s)
			if probe := brief.HealthCheck.HTTP; probe != nil {
				probe.Certificates, probe.StatusCodes = probe.StatusCodes, nil
			}
			info.Services = append(info.Services, brief)
		}
		return info
	}}.module()
}
