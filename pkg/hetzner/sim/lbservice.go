package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

type service struct {
	Protocol        string      `json:"protocol"`
	ListenPort      int         `json:"listen_port"`
	DestinationPort int         `json:"destination_port"`
	ProxyProtocol   bool        `json:"proxyprotocol"`
	HealthCheck     healthCheck `json:"health_check"`
	HTTP            httpOptions `json:"http,omitzero"`
}

type healthCheck struct {
	Protocol string    `json:"protocol"`
	Port     int       `json:"port"`
	Interval int       `json:"interval"`
	Timeout  int       `json:"timeout"`
	Retries  int       `json:"retries"`
	HTTP     httpCheck `json:"http,omitzero"`
}

type httpCheck struct {
	Domain      string   `json:"domain"`
	Path        string   `json:"path"`
	Response    string   `json:"response"`
	StatusCodes []string `json:"status_codes"`
	TLS         bool     `json:"tls"`
}

type httpOptions struct {
	CookieName     string  `json:"cookie_name"`
	CookieLifetime int     `json:"cookie_lifetime"`
	TimeoutIdle    int     `json:"timeout_idle"`
	Certificates   []int64 `json:"certificates"`
	RedirectHTTP   bool    `json:"redirect_http"`
	StickySessions bool    `json:"sticky_sessions"`
}

// serviceInput stays undecoded until it is known which service it amends.
type serviceInput = json.RawMessage

// amended returns the service with the fields of in, and defaults for those that neither has.
func (s service) amended(in serviceInput) (*service, error) {
	// Decoding would write through these into the original.
	s.HealthCheck.HTTP.StatusCodes, s.HTTP.Certificates = slices.Clone(s.HealthCheck.HTTP.StatusCodes), slices.Clone(s.HTTP.Certificates)
	if err := decode(string(in), &s); err != nil {
		return nil, err
	}
	s.fillDefaults()
	h := s.HealthCheck
	return &s, cmp.Or(
		oneOf("protocol", s.Protocol, "tcp", "http", "https"), oneOf("health_check.protocol", h.Protocol, "tcp", "http"),
		within("listen_port", s.ListenPort, 1, 65535), within("destination_port", s.DestinationPort, 1, 65535),
		within("health_check.interval", h.Interval, 3, 60), within("health_check.timeout", h.Timeout, 1, 60),
		within("health_check.retries", h.Retries, 1, 5), h.HTTP.check(), s.HTTP.check(s.Protocol),
	)
}

func (h httpCheck) check() error {
	if strings.Contains(h.Domain+h.Path, " ") {
		return invalid("health_check.http", "has a space in its domain or path")
	}
	return cmp.Or(
		within("health_check.http.domain", len(h.Domain), 0, 128), within("health_check.http.path", len(h.Path), 0, 256),
		within("health_check.http.response", len(h.Response), 0, 256), within("health_check.http.status_codes", len(h.StatusCodes), 0, 20),
	)
}

func (o httpOptions) check(protocol string) error {
	switch {
	case protocol == "tcp":
		return nil
	case protocol != "https" && (o.RedirectHTTP || len(o.Certificates) > 0):
		return invalid("http", "certificates and redirect_http need the protocol https")
	}
	return cmp.Or(
		within("http.cookie_name", len(o.CookieName), 1, 100), within("http.cookie_lifetime", o.CookieLifetime, 30, 86400),
		within("http.timeout_idle", o.TimeoutIdle, 30, 300),
	)
}

func (s *service) occupies(port int) bool {
	return s.ListenPort == port || s.HTTP.RedirectHTTP && port == 80
}

func certificatesOf(services []*service) (ids []int64) {
	for _, s := range services {
		ids = append(ids, s.HTTP.Certificates...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// checkBeside refuses a service that a load balancer cannot have with these others.
func (c *call) checkBeside(lb *loadBalancer, s *service, others []*service) error {
	if slices.ContainsFunc(others, func(other *service) bool { return other.occupies(s.ListenPort) || s.occupies(80) && other.occupies(80) }) {
		return refuse("source_port_already_used", "the port is already used")
	}
	if len(others) >= lb.Type.MaxServices {
		return overLimit("services_per_load_balancer", "load balancer has too many services")
	}
	if len(certificatesOf(append(slices.Clip(others), s))) > lb.Type.MaxCertificates {
		return overLimit("certificates_per_load_balancer", "load balancer has too many certificates")
	}
	_, err := findAll(&c.certificates, s.HTTP.Certificates)
	return err
}

func (s *service) fillDefaults() {
	h, probe := &s.HealthCheck, "tcp"
	if s.Protocol == "tcp" {
		s.HTTP = httpOptions{}
	} else {
		probe = "http"
		s.ListenPort = cmp.Or(s.ListenPort, map[string]int{"http": 80, "https": 443}[s.Protocol])
		s.DestinationPort = cmp.Or(s.DestinationPort, 80)
		o := &s.HTTP
		o.CookieName, o.CookieLifetime, o.TimeoutIdle = cmp.Or(o.CookieName, "HCLBSTICKY"), cmp.Or(o.CookieLifetime, 300), cmp.Or(o.TimeoutIdle, 50)
		o.Certificates = orEmpty(o.Certificates)
	}
	h.Protocol, h.Port = cmp.Or(h.Protocol, probe), cmp.Or(h.Port, s.DestinationPort)
	h.Interval, h.Timeout, h.Retries = cmp.Or(h.Interval, 15), cmp.Or(h.Timeout, 10), cmp.Or(h.Retries, 3)
	if h.Protocol != "http" {
		h.HTTP = httpCheck{}
		return
	}
	h.HTTP.Path = cmp.Or(h.HTTP.Path, "/")
	if h.HTTP.StatusCodes == nil {
		h.HTTP.StatusCodes = []string{"2??", "3??"}
	}
}

func within(field string, value, least, most int) error {
	if value < least || value > most {
		return invalid(field, "must be between %d and %d", least, most)
	}
	return nil
}

func (lb *loadBalancer) serviceOn(port int) (*service, error) {
	for _, s := range lb.Services {
		if s.ListenPort == port {
			return s, nil
		}
	}
	return nil, refuse("not_found", "no service listens on port %d", port)
}

func (c *call) planService(lb *loadBalancer, in serviceInput) (*service, error) {
	s, err := service{}.amended(in)
	if err != nil {
		return nil, err
	}
	return s, c.checkBeside(lb, s, lb.Services)
}

func (c *call) addService(lb *loadBalancer, in serviceInput) (object, error) {
	s, err := c.planService(lb, in)
	if err != nil {
		return nil, err
	}
	return c.act("add_service", lb, func() { lb.Services = append(lb.Services, s) })
}

func (c *call) updateService(lb *loadBalancer, in service) (object, error) {
	s, err := lb.serviceOn(in.ListenPort)
	if err != nil {
		return nil, err
	}
	base := *s
	if c.opts.ServiceUpdateReplaces && !reflect.ValueOf(in.HealthCheck).IsZero() {
		base.HealthCheck = healthCheck{}
	}
	if c.opts.ServiceUpdateReplaces && !reflect.ValueOf(in.HTTP).IsZero() {
		base.HTTP = httpOptions{}
	}
	updated, err := base.amended(serviceInput(c.request.Body))
	if err == nil {
		err = c.checkBeside(lb, updated, without(slices.Clone(lb.Services), s))
	}
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.Code == "source_port_already_used" {
		refusal.status = http.StatusUnprocessableEntity // only here; elsewhere it is a 412
	}
	if err != nil {
		return nil, err
	}
	return c.act("update_service", lb, func() { *s = *updated })
}

type portInput struct {
	ListenPort int `json:"listen_port"`
}

func (c *call) deleteService(lb *loadBalancer, in portInput) (object, error) {
	s, err := lb.serviceOn(in.ListenPort)
	if err != nil {
		return nil, err
	}
	return c.act("delete_service", lb, func() { lb.Services = without(lb.Services, s) })
}
