package sim

import "fmt"

const (
	vatPercent      = 19
	billedHours     = 624 // after which a month costs no more
	includedTraffic = 20 << 40
)

type price struct {
	Net   string `json:"net"`
	Gross string `json:"gross"`
}

func euros(net float64) price {
	return price{fmt.Sprintf("%.10f", net), fmt.Sprintf("%.10f", net*(100+vatPercent)/100)}
}

type locationPrice struct {
	Location        string `json:"location"`
	Hourly          price  `json:"price_hourly,omitzero"`
	Monthly         price  `json:"price_monthly"`
	IncludedTraffic int64  `json:"included_traffic,omitzero"`
	PerTB           price  `json:"price_per_tb_traffic,omitzero"`
}

func priceIn(l *location, monthly float64) locationPrice {
	return locationPrice{l.Name, euros(monthly / billedHours), euros(monthly), includedTraffic, euros(1)}
}

func (c *call) pricing() (object, error) {
	var serverTypes, lbTypes []object
	for _, t := range c.serverTypes.items {
		serverTypes = append(serverTypes, object{"id": t.ID, "name": t.Name, "prices": t.Prices})
	}
	for _, t := range c.lbTypes.items {
		lbTypes = append(lbTypes, object{"id": t.ID, "name": t.Name, "prices": t.Prices})
	}
	addresses := func(family string, hourly, monthly price) object {
		var prices []locationPrice
		for _, l := range c.locations.items {
			prices = append(prices, locationPrice{Location: l.Name, Hourly: hourly, Monthly: monthly})
		}
		return object{"type": family, "prices": prices}
	}
	return object{"pricing": object{
		"currency":            "EUR",
		"vat_rate":            fmt.Sprintf("%d.00", vatPercent),
		"server_types":        serverTypes,
		"load_balancer_types": lbTypes,
		"primary_ips":         []object{addresses(ipv4, euros(0.0008), euros(0.5)), addresses(ipv6, euros(0), euros(0))},
		"floating_ips":        []object{addresses(ipv4, price{}, euros(3)), addresses(ipv6, price{}, euros(1))},
		"floating_ip":         object{"price_monthly": euros(3)},
		"image":               object{"price_per_gb_month": euros(0.011)},
		"volume":              object{"price_per_gb_month": euros(0.044)},
		"server_backup":       object{"percentage": "20.00"},
	}}, nil
}
