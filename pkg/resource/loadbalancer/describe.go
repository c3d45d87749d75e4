package loadbalancer

import (
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Describe returns the least that must be said to get a service. certificate gives the reference to one.
func Describe(existing hcloud.LoadBalancerService, certificate func(id int64) string) Service {
	has := normal(hcloud.SchemaFromLoadBalancerService(existing))
	usual, s := normal(service{Protocol: has.Protocol}), Service{Protocol: has.Protocol}
	s.ListenPort, s.DestinationPort = unless(has.ListenPort, s.port()), unless(has.DestinationPort, usual.DestinationPort)
	s.ProxyProtocol = unless(has.Proxyprotocol, false)
	if h := has.HTTP; h != nil {
		s.HTTP = &HTTP{
			RedirectHTTP: unless(h.RedirectHTTP, false), StickySessions: unless(h.StickySessions, false), CookieName: unless(h.CookieName, usual.HTTP.CookieName),
			CookieLifetime: unless(h.CookieLifetime, usual.HTTP.CookieLifetime), TimeoutIdle: unless(h.TimeoutIdle, usual.HTTP.TimeoutIdle),
		}
		for _, id := range h.Certificates {
			s.HTTP.Certificates = append(s.HTTP.Certificates, certificate(id))
		}
	}
	check, usualCheck := has.HealthCheck, usual.HealthCheck
	s.HealthCheck = &HealthCheck{
		Port: unless(check.Port, has.DestinationPort), Interval: unless(check.Interval, usualCheck.Interval),
		Timeout: unless(check.Timeout, usualCheck.Timeout), Retries: unless(check.Retries, usualCheck.Retries),
	}
	if check.Protocol != usualCheck.Protocol {
		s.HealthCheck.Protocol = check.Protocol
	}
	if h, usual := check.HTTP, normal(service{Protocol: "http"}).HealthCheck.HTTP; h != nil {
		s.HealthCheck.HTTP = &HTTPCheck{Domain: unless(h.Domain, ""), Path: unless(h.Path, usual.Path), Response: unless(h.Response, ""), TLS: unless(h.TLS, false)}
		if !slices.Equal(h.StatusCodes, usual.StatusCodes) {
			s.HealthCheck.HTTP.StatusCodes = h.StatusCodes
		}
	}
	return s
}

// unless returns nil for the usual value.
func unless[T comparable](value, usual T) *T {
	if value == usual {
		return nil
	}
	return &value
}
