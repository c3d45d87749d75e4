package stage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
)

// Totals are what a stage costs a month, before VAT: a number with two decimals, or "unknown".
type Totals struct {
	Currency string `json:"currency"`
	Before   string `json:"before"`
	After    string `json:"after"`
	Pools    *Range `json:"pools,omitempty"` // the autoscaler's servers, which come on top
}

// Range is the least and the most that something costs.
type Range struct {
	Min string `json:"min"`
	Max string `json:"max"`
}

// readPrices never fails, and does not wait long: a price is not worth stopping a run for.
func readPrices(ctx context.Context, client *hetzner.Client) (price.List, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	list, _ := price.Read(ctx, client)
	if len(list.FloatingIPs) < len(list.PrimaryIPs) { // it is not whole, and hcloud-go would panic on it
		return price.List{}, nil
	}
	return list, nil
}

// costOf counts a server's public IPs with it, unless one has its own row or is the project's.
func (p *Plan) costOf(record any) price.Cost {
	cost := p.prices.Of(record)
	s, isServer := record.(*hcloud.Server)
	if !isServer {
		return cost
	}
	for family, id := range map[hcloud.PrimaryIPType]int64{hcloud.PrimaryIPTypeIPv4: s.PublicNet.IPv4.ID, hcloud.PrimaryIPTypeIPv6: s.PublicNet.IPv6.ID} {
		if id != 0 && p.comesWithServer(id) {
			cost = cost.Plus(p.prices.Of(&hcloud.PrimaryIP{Type: family, Location: s.Location}))
		}
	}
	return cost
}

func (p *Plan) comesWithServer(ip int64) bool {
	if known := hetzner.PrimaryIPs.WithID(p.survey.view, ip); known != nil {
		return known.AutoDelete && p.survey.itemOf(primaryIPs, ip) == nil
	}
	return !slices.ContainsFunc(p.survey.newIPs, func(it *item) bool {
		return p.parts[it] != nil && (it.address().ID == ip || p.run.IDOf(p.parts[it][0]) == ip)
	})
}

func (p *Plan) monthly(cost price.Cost) string {
	return strings.Join(strings.Fields(fmt.Sprintf("it costs %s %s a month", p.prices.Currency, cost)), " ")
}
