package module

import (
	"cmp"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/convert"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/loadbalancer"
)

type serviceBrief struct {
	Protocol        hcloud.LoadBalancerServiceProtocol `json:"protocol" doc:"tcp, http or https."`
	ListenPort      int                                `json:"listen_port" doc:"The clients' port."`
	DestinationPort int                                `json:"destination_port" doc:"The targets' port."`
	ProxyProtocol   bool                               `json:"proxyprotocol" doc:"Whether it sends the PROXY header."`
	HTTP            *httpResult                        `json:"http" doc:"Null for tcp."`
	HealthCheck     checkResult                        `json:"health_check" doc:"The health check."`
}

type httpResult struct {
	CookieName     string   `json:"cookie_name" doc:"The cookie for sticky sessions."`
	CookieLifetime int      `json:"cookie_lifetime" doc:"In seconds."`
	RedirectHTTP   bool     `json:"redirect_http" doc:"Whether port 80 is redirected here."`
	StickySessions bool     `json:"sticky_sessions" doc:"Whether a client stays on one target."`
	Certificates   []string `json:"certificates" doc:"Their names."`
}

type checkResult struct {
	Protocol string       `json:"protocol" doc:"tcp or http."`
	Port     int          `json:"port" doc:"The port."`
	Interval int          `json:"interval" doc:"In seconds."`
	Timeout  int          `json:"timeout" doc:"In seconds."`
	Retries  int          `json:"retries" doc:"The failures that make a target unhealthy."`
	HTTP     *probeResult `json:"http,omitempty" doc:"The request of an http check."`
}

type probeResult struct {
	Domain       string   `json:"domain" doc:"The Host header; it may be empty."`
	Path         string   `json:"path" doc:"The path."`
	Response     string   `json:"response" doc:"Text that the reply must hold; it may be empty."`
	StatusCodes  []string `json:"status_codes,omitzero" doc:"The patterns of a healthy reply."`
	Certificates []string `json:"certificates,omitzero" doc:"In load_balancer_info the status codes have this key, as in the official module."`
	TLS          bool     `json:"tls" doc:"Whether it checks over HTTPS."`
}

func briefOfService(v *hetzner.View, service hcloud.LoadBalancerService) serviceBrief {
	s := hcloud.SchemaFromLoadBalancerService(service)
	check := s.HealthCheck
	brief := serviceBrief{service.Protocol, s.ListenPort, s.DestinationPort, s.Proxyprotocol, nil, checkResult{check.Protocol, check.Port, check.Interval, check.Timeout, check.Retries, nil}}
	if h := s.HTTP; h != nil && s.Protocol != "tcp" {
		resource.ListIfSeveral(v, hetzner.Certificates, len(h.Certificates))
		names := each(h.Certificates, func(id int64) string { return nameOf(v, hetzner.Certificates, id) })
		brief.HTTP = &httpResult{h.CookieName, h.CookieLifetime, h.RedirectHTTP, h.StickySessions, names}
	}
	if h := check.HTTP; h != nil && check.Protocol != "tcp" {
		brief.HealthCheck.HTTP = &probeResult{Domain: h.Domain, Path: h.Path, Response: h.Response, StatusCodes: h.StatusCodes, TLS: h.TLS}
	}
	return brief
}

type serviceResult struct {
	serviceBrief
	Balancer string `json:"load_balancer" doc:"The load balancer's name."`
}

func serviceModule() module {
	return writer[hcloud.LoadBalancer, serviceResult]{
		name: "load_balancer_service", summary: "Manage a service of a load balancer", kind: hetzner.LoadBalancers,
		spec: table(
			reference("load_balancer"), required(number("listen_port", "The clients' port, which identifies the service. Any other option that is omitted is left alone.")),
			text("protocol", "Needed to create.", "http", "https", "tcp"), number("destination_port", "The targets' port. By default 80, but `tcp` needs one."),
			flag("proxyprotocol", "Send the PROXY protocol's header to the targets."),
			object("http", "For `http` and `https`.",
				texts("certificates", "Names or ids. For `https`."), flag("redirect_http", "Redirect port 80 to this service. For `https`."),
				flag("sticky_sessions", "Keep a client on one target, with a cookie."), text("cookie_name", "By default `HCLBSTICKY`."), number("cookie_lifetime", "30 to 86400 seconds."),
			),
			object("health_check", "How a target is found to be healthy.",
				text("protocol", "`https` is `http` with `tls`.", "http", "https", "tcp"), number("port", "For a new service, by default the destination port."),
				number("interval", "3 to 60 seconds."), number("timeout", "1 to 60 seconds."), number("retries", "1 to 5."),
				object("http", "The request of an `http` check.",
					text("domain", "The Host header."), text("path", "By default `/`."), text("response", "Text that the reply must hold."),
					texts("status_codes", "Patterns with `?` and `*`."), flag("tls", "Check over HTTPS."),
				),
			),
		),
		plan: partOf(hetzner.LoadBalancers, "load_balancer", planService),
		result: func(c *call, v *hetzner.View, b *hcloud.LoadBalancer) *serviceResult {
			for _, s := range b.Services {
				if s.ListenPort == int(c.Int("listen_port")) {
					return &serviceResult{briefOfService(v, s), b.Name}
				}
			}
			return nil
		},
	}.module()
}

func planService(c *call, v *converge.View, b *hcloud.LoadBalancer) (converge.Plan, error) {
	spec := loadbalancer.Spec{Identity: resource.Identity{ID: b.ID}, Services: []loadbalancer.Service{}}
	var has hcloud.LoadBalancerService
	for _, s := range b.Services {
		if s.ListenPort == int(c.Int("listen_port")) {
			has = s
		} else {
			spec.Services = append(spec.Services, loadbalancer.Service{Protocol: string(s.Protocol), ListenPort: &s.ListenPort})
		}
	}
	if c.absent() {
		return spec.Plan(v)
	}
	needs := []string{"protocol"}
	if c.String("protocol") == "tcp" {
		needs = append(needs, "destination_port")
	}
	if err := c.need(needs...); err != nil && has.ListenPort == 0 {
		return converge.Plan{}, err
	}
	want := parseService(c.Args, has)
	if want.HTTP != nil && len(want.HTTP.Certificates) > 0 {
		hetzner.Certificates.Preload(v.View) // one request, for names and ids
	}
	spec.Services = append(spec.Services, want)
	return spec.Plan(v)
}

// parseService drops the http settings of what is tcp, as Hetzner does. has is empty for a new service.
func parseService(args ansible.Args, has hcloud.LoadBalancerService) loadbalancer.Service {
	s := loadbalancer.Service{
		Protocol: cmp.Or(args.String("protocol"), string(has.Protocol)), ListenPort: givenInt(args, "listen_port"), DestinationPort: givenInt(args, "destination_port"),
		ProxyProtocol: given(args, "proxyprotocol", args.Bool), HealthCheck: &loadbalancer.HealthCheck{Port: convert.OrNil(has.HealthCheck.Port)},
	}
	if h, set := args.Object("http"); set && s.Protocol != "tcp" {
		s.HTTP = &loadbalancer.HTTP{
			Certificates: refs(h, "certificates"), RedirectHTTP: given(h, "redirect_http", h.Bool), StickySessions: given(h, "sticky_sessions", h.Bool),
			CookieName: given(h, "cookie_name", h.String), CookieLifetime: givenInt(h, "cookie_lifetime"),
		}
	}
	check, set := args.Object("health_check")
	if !set {
		return s
	}
	s.HealthCheck = &loadbalancer.HealthCheck{
		Protocol: check.String("protocol"), Port: cmp.Or(givenInt(check, "port"), s.HealthCheck.Port),
		Interval: givenInt(check, "interval"), Timeout: givenInt(check, "timeout"), Retries: givenInt(check, "retries"),
	}
	if h, set := check.Object("http"); set && cmp.Or(s.HealthCheck.Protocol, string(has.HealthCheck.Protocol)) != "tcp" {
		s.HealthCheck.HTTP = &loadbalancer.HTTPCheck{
			Domain: given(h, "domain", h.String), Path: given(h, "path", h.String), Response: given(h, "response", h.String), StatusCodes: refs(h, "status_codes"), TLS: given(h, "tls", h.Bool),
		}
	}
	if s.HealthCheck.Protocol == "https" {
		s.HealthCheck.Protocol, s.HealthCheck.HTTP = "http", cmp.Or(s.HealthCheck.HTTP, &loadbalancer.HTTPCheck{})
		s.HealthCheck.HTTP.TLS = new(true)
	}
	return s
}

func givenInt(args ansible.Args, name string) *int {
	return given(args, name, func(name string) int { return int(args.Int(name)) })
}
