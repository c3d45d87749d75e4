package sim

import (
	"cmp"
	"encoding/json"
	"slices"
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
	Domain      *string  `json:"domain"`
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
	s.HealthCheck.HTTP.StatusCodes = slices.Clone(s.HealthCheck.HTTP.StatusCodes)
	if domain := s.HealthCheck.HTTP.Domain; domain != nil {
		s.HealthCheck.HTTP.Domain = new(*domain)
	}
	if err := decode(string(in), &s); err != nil {
		return nil, err
	}
	if len(s.HTTP.Certificates) > 0 {
		return nil, refuse("not_found", "certificate with ID '%d' not found", s.HTTP.Certificates[0])
	}
	s.fillDefaults()
	h := s.HealthCheck
	return &s, cmp.Or(
		oneOf("protocol", s.Protocol, "tcp", "http", "https"), oneOf("health_check.protocol", h.Protocol, "tcp", "http"),
		within("listen_port", s.ListenPort, 1, 65535), within("destination_port", s.DestinationPort, 1, 65535),
		within("health_check.interval", h.Interval, 3, 60), within("health_check.timeout", h.Timeout, 1, 60),
		within("health_check.retries", h.Retries, 1, 5),
	)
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
		o.Certificates = []int64{}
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

func (lb *loadBalancer) planService(in serviceInput) (*service, error) {
	s, err := service{}.amended(in)
	if err != nil {
		return nil, err
	}
	if _, err := lb.serviceOn(s.ListenPort); err == nil {
		return nil, refuse("source_port_already_used", "port %d is already used", s.ListenPort)
	}
	if len(lb.Services) >= lb.Type.MaxServices {
		return nil, overLimit("services_per_load_balancer", "load balancer has too many services")
	}
	return s, nil
}

func (c *call) addService(lb *loadBalancer, in serviceInput) (object, error) {
	s, err := lb.planService(in)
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
	updated, err := s.amended(serviceInput(c.request.Body))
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
