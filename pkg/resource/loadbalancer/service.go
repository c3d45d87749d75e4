package loadbalancer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// service is a whole service, as Hetzner has it.
type service = schema.LoadBalancerService

// normal returns a service in one form for each meaning, with Hetzner's default for all that it lacks. It shares nothing with s.
func normal(s service) service {
	check, probe := *cmp.Or(s.HealthCheck, &schema.LoadBalancerServiceHealthCheck{}), "http"
	if s.Protocol == "tcp" {
		s.HTTP, probe = nil, "tcp"
	} else {
		http := *cmp.Or(s.HTTP, &schema.LoadBalancerServiceHTTP{})
		http.CookieName, http.CookieLifetime, http.TimeoutIdle = cmp.Or(http.CookieName, "HCLBSTICKY"), cmp.Or(http.CookieLifetime, 300), cmp.Or(http.TimeoutIdle, 50)
		if s.Protocol == "http" {
			http.Certificates, http.RedirectHTTP = nil, false
		}
		http.Certificates = append([]int64{}, slices.Compact(slices.Sorted(slices.Values(http.Certificates)))...)
		s.HTTP, s.DestinationPort = &http, cmp.Or(s.DestinationPort, 80)
	}
	check.Protocol, check.Port = cmp.Or(check.Protocol, probe), cmp.Or(check.Port, s.DestinationPort)
	check.Interval, check.Timeout, check.Retries = cmp.Or(check.Interval, 15), cmp.Or(check.Timeout, 10), cmp.Or(check.Retries, 3)
	request := *cmp.Or(check.HTTP, &schema.LoadBalancerServiceHealthCheckHTTP{})
	if request.Path = cmp.Or(request.Path, "/"); len(request.StatusCodes) == 0 {
		request.StatusCodes = []string{"2??", "3??"}
	}
	request.StatusCodes = slices.Compact(slices.Sorted(slices.Values(request.StatusCodes)))
	if check.HTTP = &request; check.Protocol == "tcp" {
		check.HTTP = nil
	}
	s.HealthCheck = &check
	return s
}

func servicesOf(b *hcloud.LoadBalancer) map[int]service {
	services := map[int]service{}
	for _, s := range b.Services {
		services[s.ListenPort] = normal(hcloud.SchemaFromLoadBalancerService(s))
	}
	return services
}

func certificatesOf(b *hcloud.LoadBalancer) map[int64]bool {
	ids := map[int64]bool{}
	for _, s := range b.Services {
		for _, certificate := range s.HTTP.Certificates {
			ids[certificate.ID] = true
		}
	}
	return ids
}

// serviceRequest sends each part whole, since an update may merge or replace it. The request leaves out what is null.
func serviceRequest(s service) (request schema.LoadBalancerActionAddServiceRequest) {
	text, _ := json.Marshal(s) // both are plain data, with the same keys
	_ = json.Unmarshal(text, &request)
	return request
}

func redirects(s service) bool { return s.HTTP != nil && s.HTTP.RedirectHTTP }

// services returns those that are wanted and valid, whole.
func (s Spec) services(d *draft) (services []service) {
	existing, ports := servicesOf(d.Now), map[int]bool{}
	for i, want := range s.Services {
		key := fmt.Sprintf("services[%d]", i)
		var certificates []int64
		if want.HTTP != nil && want.HTTP.Certificates != nil {
			found, _, err := converge.Resolve(d.View, hetzner.Certificates, want.HTTP.Certificates)
			d.Problem(key+".http.certificates", err)
			certificates = []int64{}
			for _, certificate := range found {
				certificates = append(certificates, certificate.ID)
			}
		}
		whole, err := want.over(existing[want.port()], certificates)
		if d.Problem(key, err); err != nil {
			continue
		}
		if ports[whole.ListenPort] || redirects(whole) && (ports[80] || whole.ListenPort == 80) {
			d.Problem(key, hetzner.Refuse(hcloud.ErrorCodeSourcePortAlreadyUsed, "another service uses its port already; redirect_http takes port 80 too"))
			continue
		}
		ports[whole.ListenPort], ports[80] = true, ports[80] || redirects(whole) || whole.ListenPort == 80
		services = append(services, whole)
	}
	return services
}

// planServices frees ports and room before it takes them.
func (s Spec) planServices(d *draft) {
	if s.Services == nil {
		return
	}
	existing, wanted := servicesOf(d.Now), s.services(d)
	for _, port := range slices.Sorted(maps.Keys(existing)) {
		if !slices.ContainsFunc(wanted, func(w service) bool { return w.ListenPort == port }) {
			d.Add(action{
				Text: fmt.Sprint("delete service ", port), Name: "delete_service", Body: func() any { return schema.LoadBalancerDeleteServiceRequest{ListenPort: port} },
				Done: func(b *hcloud.LoadBalancer) bool { return servicesOf(b)[port].ListenPort == 0 },
			})
		}
	}
	d.Now.Services = nil
	for _, takesPort80 := range []bool{false, true} {
		for _, want := range wanted {
			if takesPort80 == (redirects(want) || want.ListenPort == 80) {
				planService(d, existing[want.ListenPort], want)
			}
		}
	}
}

func planService(d *draft, has, want service) {
	d.Now.Services = append(d.Now.Services, hcloud.LoadBalancerServiceFromSchema(want))
	verb := "update"
	if has.ListenPort == 0 {
		verb = "add"
	}
	if !reflect.DeepEqual(has, want) {
		d.Add(action{
			Text: fmt.Sprint(verb, " service ", want.ListenPort), Name: verb + "_service", Body: func() any { return serviceRequest(want) },
			Done: func(b *hcloud.LoadBalancer) bool { return reflect.DeepEqual(servicesOf(b)[want.ListenPort], want) },
		})
	}
}
