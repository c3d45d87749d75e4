package price

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"github.com/shopspring/decimal"

	"github.com/hstage/hstage/pkg/hetzner"
)

// List is the project's price list, as Hetzner sends it: hcloud-go's conversion panics on a list
// with fewer floating than primary IP types.
type List struct{ schema.Pricing }

// Lookup asks a View for the price list.
func Lookup(v *hetzner.View) List { return hetzner.Lookup(v, "pricing", Read) }

// Read gets the price list.
func Read(ctx context.Context, client *hetzner.Client) (List, error) {
	var reply schema.PricingGetResponse
	if _, err := client.Get(ctx, "/pricing", &reply); err != nil {
		return List{}, fmt.Errorf("reading Hetzner's prices: %w", err)
	}
	return List{reply.Pricing}, nil
}

// Of returns what a record of hcloud-go costs by itself: a server with its backups, but without its IPs.
func (l List) Of(record any) Cost {
	switch r := record.(type) {
	case *hcloud.Server:
		cost := parse(l.serverType(r.ServerType, nameOf(r.Location)))
		if r.BackupWindow != "" {
			percent := parse(l.ServerBackup.Percentage)
			cost = cost.Plus(Cost{cost.amount.Mul(percent.amount).Shift(-2), percent.unknown})
		}
		return cost
	case *hcloud.Volume:
		return parse(l.Volume.PricePerGBPerMonth.Net).Times(r.Size)
	case *hcloud.PrimaryIP:
		return l.primaryIP(r.Type, nameOf(r.Location))
	case *hcloud.FloatingIP:
		return parse(l.floatingIP(r))
	case *hcloud.LoadBalancer:
		return parse(l.loadBalancer(r))
	case *hcloud.Image:
		if r.Type == hcloud.ImageTypeSnapshot { // a backup is in its server's price
			perGB := parse(l.Image.PricePerGBMonth.Net)
			return Cost{perGB.amount.Mul(decimal.NewFromFloat32(r.ImageSize)), perGB.unknown || r.ImageSize == 0} // it has no size while it is made
		}
	}
	return Cost{}
}

// OfServers returns what servers cost together, with their IPv4 addresses and backups.
func (l List) OfServers(servers ...*hcloud.Server) (sum Cost) {
	for _, server := range servers {
		if sum = sum.Plus(l.Of(server)); !server.PublicNet.IPv4.IsUnspecified() {
			sum = sum.Plus(l.primaryIP(hcloud.PrimaryIPTypeIPv4, server.Location.Name))
		}
	}
	return sum
}

// OfNew returns what one more server would cost. serverType may be nil.
func (l List) OfNew(serverType *hcloud.ServerType, location string, withIPv4 bool) Cost {
	cost := parse(l.serverType(serverType, location))
	if withIPv4 {
		return cost.Plus(l.primaryIP(hcloud.PrimaryIPTypeIPv4, location))
	}
	return cost
}

// Sold reports whether a type's own record has a price for a location, which is what the autoscaler goes by.
func Sold(serverType *hcloud.ServerType, location string) bool {
	return List{}.serverType(serverType, location) != ""
}

func nameOf(location *hcloud.Location) string { return cmp.Or(location, &hcloud.Location{}).Name }

// serverType also tries the type's own record, as the list lacks a type that is no longer sold.
func (l List) serverType(serverType *hcloud.ServerType, location string) string {
	if serverType == nil {
		return ""
	}
	for _, listed := range l.ServerTypes {
		for _, price := range listed.Prices {
			if listed.Name == serverType.Name && price.Location == location {
				return price.PriceMonthly.Net
			}
		}
	}
	for _, price := range serverType.Pricings {
		if price.Location.Name == location {
			return price.Monthly.Net
		}
	}
	return ""
}

func (l List) primaryIP(family hcloud.PrimaryIPType, location string) Cost {
	for _, listed := range l.PrimaryIPs {
		for _, price := range listed.Prices {
			if listed.Type == string(family) && price.Location == location {
				return parse(price.PriceMonthly.Net)
			}
		}
	}
	return Cost{unknown: family == hcloud.PrimaryIPTypeIPv4} // IPv6 is free, and may have no row
}

func (l List) floatingIP(ip *hcloud.FloatingIP) string {
	for _, listed := range l.FloatingIPs {
		for _, price := range listed.Prices {
			if listed.Type == string(ip.Type) && price.Location == nameOf(ip.HomeLocation) {
				return price.PriceMonthly.Net
			}
		}
	}
	return ""
}

func (l List) loadBalancer(balancer *hcloud.LoadBalancer) string {
	for _, listed := range l.LoadBalancerTypes {
		for _, price := range listed.Prices {
			if listed.Name == balancer.LoadBalancerType.Name && price.Location == nameOf(balancer.Location) {
				return price.PriceMonthly.Net
			}
		}
	}
	return ""
}
