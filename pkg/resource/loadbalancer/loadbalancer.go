// Package loadbalancer plans load balancers with their network, services and targets. Hetzner takes one
// change to a balancer at a time, so they are all steps of one plan.
package loadbalancer

import (
	"cmp"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/resource/network"
)

// Spec is what one load balancer should be.
type Spec struct {
	resource.Identity
	Type, Algorithm string
	Location, Zone  string // one of them
	Public          *bool
	Network         *network.Attachment // with an empty name for none
	Services        []Service
	Targets         []Target
}

type (
	draft  = resource.Draft[hcloud.LoadBalancer]
	action = resource.Action[hcloud.LoadBalancer]
)

func (s Spec) String() string { return hetzner.Title(hetzner.LoadBalancers.Name, s.Name) }

// Plan implements converge.Resource.
func (s Spec) Plan(v *converge.View) (converge.Plan, error) {
	plan, err := resource.Plan(v, hetzner.LoadBalancers, s.Identity, s)
	if b, planned := plan.Record.(*hcloud.LoadBalancer); planned && v.Previews() {
		s.foretell(v, b)
	}
	return plan, err
}

// foretell gives a record what Hetzner would choose, for the later tasks of a preview.
func (s Spec) foretell(v *converge.View, b *hcloud.LoadBalancer) {
	if b.Location == nil {
		all := hetzner.Locations.All(v.View, nil)
		if at := slices.IndexFunc(all, func(l *hcloud.Location) bool { return string(l.NetworkZone) == s.Zone }); at >= 0 {
			b.Location = all[at]
		}
	}
	if len(b.PrivateNet) > 0 && b.PrivateNet[0].IP == nil && s.Network != nil {
		pool := network.ReadPool(v, b.PrivateNet[0].Network, hetzner.Entry{}, *s.Network)
		b.PrivateNet[0].IP = pool.Expected(*s.Network).AsSlice()
	}
}

// createRequest replaces hcloud-go's types for the parts by those of the calls that add one, which are the same JSON.
type createRequest struct {
	schema.LoadBalancerCreateRequest
	Services []schema.LoadBalancerActionAddServiceRequest `json:"services,omitempty"`
	Targets  []schema.LoadBalancerActionAddTargetRequest  `json:"targets,omitempty"`
}

// Create implements resource.Planner. The request has no field for a particular private address; then Update
// adds the network, and what needs it.
func (s Spec) Create(d *draft) {
	b := &hcloud.LoadBalancer{ID: d.Address.ID, Name: s.Name, LoadBalancerType: s.lookUpType(d), Location: s.lookUpLocation(d)}
	if b.LoadBalancerType == nil {
		b.LoadBalancerType = &hcloud.LoadBalancerType{} // so that Update finds the other problems
	}
	b.Algorithm.Type, b.PublicNet.Enabled = hcloud.LoadBalancerAlgorithmType(cmp.Or(s.Algorithm, "round_robin")), true
	request := createRequest{LoadBalancerCreateRequest: schema.LoadBalancerCreateRequest{
		Name: s.Name, Labels: &b.Labels, LoadBalancerType: schema.IDOrName{Name: b.LoadBalancerType.Name},
		Algorithm: &schema.LoadBalancerCreateRequestAlgorithm{Type: string(b.Algorithm.Type)},
	}}
	if request.NetworkZone = &s.Zone; b.Location != nil {
		request.Location, request.NetworkZone = &b.Location.Name, nil
	}
	var targets []target
	d.Create(b, resource.Creation{Body: func() any {
		if request.Network != nil {
			request.Network = new(d.ID(*request.Network))
		}
		request.Targets = nil
		for _, t := range targets {
			request.Targets = append(request.Targets, targetRequest(d, t))
		}
		return request
	}})
	for _, service := range s.services(d) {
		b.Services, request.Services = append(b.Services, hcloud.LoadBalancerServiceFromSchema(service)), append(request.Services, serviceRequest(service))
	}
	if place := s.place(d); place == nil || place.Plain() {
		if place != nil {
			place.enter(d)
			request.Network = &place.Pool.Network.ID
		}
		b.PublicNet.Enabled = *cmp.Or(s.Public, new(true))
		targets = s.targets(d)
		b.Targets, request.PublicInterface = targets, new(b.PublicNet.Enabled)
	}
}

func (s Spec) lookUpType(d *draft) *hcloud.LoadBalancerType {
	found, err := converge.One(d.View, hetzner.LoadBalancerTypes, s.Type)
	switch d.Problem("load_balancer_type", err); {
	case s.Type == "":
		d.Invalid("load_balancer_type", "load_balancer_type is missing; the smallest is lb11")
	case found != nil && found.IsDeprecated() && found.UnavailableAfter().Before(time.Now()):
		d.Invalid("load_balancer_type", "load balancer type %s has not been sold since %s", found.Name, hetzner.Day(found.UnavailableAfter()))
	}
	return found
}

// lookUpLocation returns nil where Hetzner chooses within a zone.
func (s Spec) lookUpLocation(d *draft) *hcloud.Location {
	if s.Zone == "" {
		return d.Location("location", s.Location)
	}
	if s.Location != "" {
		d.Invalid("network_zone", "give location or network_zone, not both")
	}
	d.Problem("network_zone", network.CheckZoneName(d.View, s.Zone))
	return nil
}

// Update implements resource.Planner.
func (s Spec) Update(d *draft) {
	if d.WarnIfElsewhere("location", d.Now.Location, s.Location); d.Now.Location != nil {
		d.WarnIfOther("network_zone", string(d.Now.Location.NetworkZone), s.Zone)
	}
	has := d.Now.LoadBalancerType
	wanted := has
	if s.Type != "" && has.Name != "" && !hetzner.RefersTo(s.Type, has.ID, has.Name) {
		wanted = cmp.Or(s.lookUpType(d), has)
	}
	// Grow before adding, and shrink after removing.
	if wanted.MaxTargets >= has.MaxTargets && wanted.MaxServices >= has.MaxServices {
		changeType(d, wanted)
	}
	public := *cmp.Or(s.Public, &d.Now.PublicNet.Enabled)
	reachChanges := public != d.Now.PublicNet.Enabled
	if public {
		setPublic(d, true)
	}
	targets := s.targets(d)
	earlier := len(d.Steps)
	s.planNetwork(d, targets)
	reachChanges = reachChanges || len(d.Steps) > earlier
	if !slices.ContainsFunc(d.Now.Targets, isPublic) {
		setPublic(d, public) // before it has targets to serve
	}
	s.planServices(d)
	if planTargets(d, targets); s.Network != nil {
		d.EditOwnLabels(deleteNote)
	}
	setPublic(d, public)
	s.planAlgorithm(d)
	changeType(d, wanted)
	s.checkTargets(d, reachChanges)
	checkWhole(d)
}

func changeType(d *draft, to *hcloud.LoadBalancerType) {
	if to.ID != d.Now.LoadBalancerType.ID {
		d.Now.LoadBalancerType = to
		d.Add(action{
			Text: "change the type to " + to.Name, Name: "change_type", Done: func(b *hcloud.LoadBalancer) bool { return b.LoadBalancerType.ID == to.ID },
			Body: func() any {
				return schema.LoadBalancerActionChangeTypeRequest{LoadBalancerType: schema.IDOrName{Name: to.Name}}
			},
		})
	}
}

func setPublic(d *draft, on bool) {
	verb := "disable"
	if on {
		verb = "enable"
	}
	if d.Now.PublicNet.Enabled != on {
		d.Now.PublicNet.Enabled = on
		d.Add(action{Text: verb + " the public interface", Name: verb + "_public_interface", Done: func(b *hcloud.LoadBalancer) bool { return b.PublicNet.Enabled == on }})
	}
}

func (s Spec) planAlgorithm(d *draft) {
	if wanted := hcloud.LoadBalancerAlgorithmType(s.Algorithm); wanted != "" && wanted != d.Now.Algorithm.Type {
		d.Now.Algorithm.Type = wanted
		d.Add(action{
			Text: "change the algorithm to " + s.Algorithm, Name: "change_algorithm", Done: func(b *hcloud.LoadBalancer) bool { return b.Algorithm.Type == wanted },
			Body: func() any { return schema.LoadBalancerActionChangeAlgorithmRequest{Type: s.Algorithm} },
		})
	}
}

// checkWhole refuses a balancer whose parts do not fit together.
func checkWhole(d *draft) {
	b, t := d.Now, d.Now.LoadBalancerType
	if !b.PublicNet.Enabled && len(b.PrivateNet) == 0 {
		d.Problem("disable_public_interface", hetzner.Refuse(hcloud.ErrorCodeLoadBalancerNotAttachedToNetwork, "%s needs a network, as it has no public interface", d.Entry()))
	}
	for _, part := range []struct {
		key, what    string
		count, limit int
	}{
		{"services", "services", len(b.Services), t.MaxServices}, {"targets", "targets", len(b.Targets), t.MaxTargets},
		{"services", "certificates", len(certificatesOf(b)), t.MaxAssignedCertificates},
	} {
		if t.Name != "" && part.count > part.limit {
			d.Problem(part.key, hetzner.Refuse(hcloud.ErrorCodeInvalidLoadBalancerType, "%s would have %d %s, and an %s takes %d", d.Entry(), part.count, part.what, t.Name, part.limit))
		}
	}
}

// Release implements resource.Planner.
func (Spec) Release(*draft) {}

type outline struct {
	resource.Outline
	Type          string                           `json:"load_balancer_type"`
	Location      string                           `json:"location"`
	Algorithm     hcloud.LoadBalancerAlgorithmType `json:"algorithm"`
	DisablePublic bool                             `json:"disable_public_interface"`
	Network       string                           `json:"network"`
	Services      map[int]service                  `json:"services"`
	Targets       []string                         `json:"targets"`
}

// Outline implements resource.Planner.
func (Spec) Outline(d *draft, b *hcloud.LoadBalancer) any {
	resource.ListIfSeveral(d.View.View, hetzner.Servers, len(b.Targets))
	return outline{
		d.Outline(b), b.LoadBalancerType.Name, resource.LocationName(b.Location), b.Algorithm.Type, !b.PublicNet.Enabled, spellNetwork(d, b),
		servicesOf(b), resource.Texts(b.Targets, func(t target) string { return spellTarget(d, t) }),
	}
}
