package loadbalancer

import (
	"cmp"
	"strings"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// Service is what is said about one service, which is known by its listen port. What is left out stays as it
// is, or gets Hetzner's default. The tags let a user's file be read into it.
type Service struct {
	Protocol        string       `yaml:"protocol" choices:"tcp,http,https" required:"true" doc:"What the load balancer speaks to clients."`
	ListenPort      *int         `yaml:"listen_port" doc:"By default 80 for http and 443 for https."`
	DestinationPort *int         `yaml:"destination_port" doc:"The targets' port. By default 80, but tcp needs one."`
	ProxyProtocol   *bool        `yaml:"proxyprotocol" doc:"Send the PROXY protocol's header to the targets."`
	HTTP            *HTTP        `yaml:"http" doc:"For http and https."`
	HealthCheck     *HealthCheck `yaml:"health_check" doc:"How a target is found to be healthy."`
}

// HTTP is what is said about an http or https service.
type HTTP struct {
	Certificates   []string `yaml:"certificates" doc:"Names or ids of certificates that exist. For https."`
	RedirectHTTP   *bool    `yaml:"redirect_http" doc:"Redirect port 80 to this service. For https."`
	StickySessions *bool    `yaml:"sticky_sessions" doc:"Keep a client on one target, with a cookie."`
	CookieName     *string  `yaml:"cookie_name" doc:"By default HCLBSTICKY."`
	CookieLifetime *int     `yaml:"cookie_lifetime" doc:"30 to 86400 seconds; by default 300."`
	TimeoutIdle    *int     `yaml:"timeout_idle" doc:"30 to 300 seconds; by default 50."`
}

// HealthCheck is what is said about a service's health check.
type HealthCheck struct {
	Protocol string     `yaml:"protocol" choices:"tcp,http" doc:"By default tcp for a tcp service, and else http."`
	Port     *int       `yaml:"port" doc:"By default the destination port, which it then follows."`
	Interval *int       `yaml:"interval" doc:"3 to 60 seconds; by default 15."`
	Timeout  *int       `yaml:"timeout" doc:"1 to 60 seconds; by default 10."`
	Retries  *int       `yaml:"retries" doc:"1 to 5; by default 3."`
	HTTP     *HTTPCheck `yaml:"http" doc:"The request of an http check."`
}

// HTTPCheck is what is said about the request of a health check.
type HTTPCheck struct {
	Domain      *string  `yaml:"domain" doc:"The Host header."`
	Path        *string  `yaml:"path" doc:"By default /."`
	Response    *string  `yaml:"response" doc:"Text that the reply must hold."`
	StatusCodes []string `yaml:"status_codes" doc:"Patterns with ? and *; by default 2?? and 3??."`
	TLS         *bool    `yaml:"tls" doc:"Check over HTTPS."`
}

func (s Service) port() int {
	return *cmp.Or(s.ListenPort, new(map[string]int{"http": 80, "https": 443}[s.Protocol]))
}

// setter copies the values that are given, and refuses those that Hetzner would.
type setter struct{ converge.Problems }

func (s *setter) invalid(key, format string, args ...any) {
	s.Add(key, hetzner.Invalid(key, format, args...))
}

func (s *setter) number(key string, into, value *int, least, most int) {
	if *into = *cmp.Or(value, into); value != nil && (*value < least || *value > most) {
		s.invalid(key, "%s must be %d to %d, not %d", key, least, most, *value)
	}
}

func (s *setter) text(key string, into, value *string, least, most int, spaces bool) {
	if *into = *cmp.Or(value, into); value != nil && (len(*value) < least || len(*value) > most) {
		s.invalid(key, "%s must have %d to %d characters", key, least, most)
	} else if value != nil && !spaces && strings.Contains(*value, " ") {
		s.invalid(key, "%s must have no space", key)
	}
}

func set(into, value *bool) { *into = *cmp.Or(value, into) }

// over returns the service that has, which may be empty, becomes with s. Nil certificates leave those alone.
func (s Service) over(has service, certificates []int64) (service, error) {
	const maxPort = 65535
	var to setter
	check := *cmp.Or(s.HealthCheck, &HealthCheck{})
	switch {
	case s.Protocol == "":
		to.invalid("protocol", "protocol is missing; it is tcp, http or https")
	case s.Protocol == "tcp" && (s.ListenPort == nil || s.DestinationPort == nil && has.DestinationPort == 0):
		to.invalid("protocol", "a tcp service needs a listen_port and a destination_port")
	case s.Protocol == "tcp" && s.HTTP != nil:
		to.invalid("http", "a tcp service takes no http")
	case s.Protocol == "http" && s.HTTP != nil && (len(s.HTTP.Certificates) > 0 || *cmp.Or(s.HTTP.RedirectHTTP, new(false))):
		to.invalid("http", "certificates and redirect_http need the protocol https")
	case check.HTTP != nil && check.Protocol == "tcp":
		to.invalid("health_check.http", "a tcp health check takes no http")
	case check.HTTP != nil:
		check.Protocol = "http"
	}
	has.Protocol = s.Protocol
	whole := normal(has)
	follows := whole.HealthCheck.Port == whole.DestinationPort
	whole.ListenPort = s.port()
	to.number("listen_port", &whole.ListenPort, s.ListenPort, 1, maxPort)
	to.number("destination_port", &whole.DestinationPort, s.DestinationPort, 1, maxPort)
	set(&whole.Proxyprotocol, s.ProxyProtocol)
	if follows {
		whole.HealthCheck.Port = whole.DestinationPort
	}
	whole.HealthCheck.Protocol = cmp.Or(check.Protocol, whole.HealthCheck.Protocol)
	whole = normal(whole)
	check.setIn(&to, whole)
	if s.HTTP != nil && whole.HTTP != nil {
		s.HTTP.setIn(&to, whole, certificates)
	}
	return normal(whole), to.Err()
}

func (h HTTP) setIn(to *setter, s service, certificates []int64) {
	if certificates != nil {
		s.HTTP.Certificates = certificates
	}
	set(&s.HTTP.RedirectHTTP, h.RedirectHTTP)
	set(&s.HTTP.StickySessions, h.StickySessions)
	to.text("http.cookie_name", &s.HTTP.CookieName, h.CookieName, 1, 100, true)
	to.number("http.cookie_lifetime", &s.HTTP.CookieLifetime, h.CookieLifetime, 30, 86400)
	to.number("http.timeout_idle", &s.HTTP.TimeoutIdle, h.TimeoutIdle, 30, 300)
}

func (c HealthCheck) setIn(to *setter, s service) {
	const maxStatusCodes = 20
	check := s.HealthCheck
	to.number("health_check.port", &check.Port, c.Port, 1, 65535)
	to.number("health_check.interval", &check.Interval, c.Interval, 3, 60)
	to.number("health_check.timeout", &check.Timeout, c.Timeout, 1, 60)
	to.number("health_check.retries", &check.Retries, c.Retries, 1, 5)
	if c.HTTP == nil || check.HTTP == nil {
		return
	}
	to.text("health_check.http.domain", &check.HTTP.Domain, c.HTTP.Domain, 0, 128, false)
	to.text("health_check.http.path", &check.HTTP.Path, c.HTTP.Path, 1, 256, false)
	to.text("health_check.http.response", &check.HTTP.Response, c.HTTP.Response, 0, 256, true)
	set(&check.HTTP.TLS, c.HTTP.TLS)
	if codes := c.HTTP.StatusCodes; len(codes) > maxStatusCodes {
		to.invalid("health_check.http.status_codes", "status_codes takes at most %d patterns", maxStatusCodes)
	} else if codes != nil {
		check.HTTP.StatusCodes = codes
	}
}
