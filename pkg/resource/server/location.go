package server

import (
	"cmp"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// usableLocations returns where to try a creation, in order. None leaves the choice to Hetzner.
func usableLocations(f facts) ([]*hcloud.Location, error) {
	candidates := f.locations
	if f.location != nil {
		// A clash with the location that the user chose is a mistake, not a shortage.
		if err := checkReach(f, f.location); err != nil {
			return nil, err
		}
		candidates = slices.Concat([]*hcloud.Location{f.location}, candidates)
	}
	if len(candidates) == 0 {
		return nil, checkSold(f, "")
	}
	var usable []*hcloud.Location
	var unsold, unreachable error
	for _, location := range candidates {
		if err := checkReach(f, location); err != nil {
			unreachable = cmp.Or(unreachable, err)
		} else if err := checkSold(f, location.Name); err != nil {
			unsold = cmp.Or(unsold, err)
		} else if !slices.Contains(usable, location) {
			usable = append(usable, location)
		}
	}
	if usable == nil {
		return nil, cmp.Or(unsold, unreachable)
	}
	return usable, nil
}

func checkSold(f facts, location string) error {
	if err := hetzner.OfferOf(f.serverType, location).Check(f.now); err != nil {
		return converge.About("server_type", hetzner.Invalid("server_type", "%s", err.Error()))
	}
	return nil
}

// checkReach refuses a location from which the server could not use its IPs, volumes or networks.
func checkReach(f facts, location *hcloud.Location) (err error) {
	for _, family := range families {
		err = cmp.Or(err, checkIPLocation(f.primaryIPs[family], location))
	}
	for _, volume := range f.volumes {
		err = cmp.Or(err, checkVolumeLocation(volume, location))
	}
	for _, a := range f.attachments {
		err = cmp.Or(err, hetzner.CheckZone(a.network, location))
	}
	return err
}

// predictLocation returns where the server will be, or nil. Hetzner's word on capacity is only a hint, but the best there is.
func predictLocation(f facts, d *draft, usable []*hcloud.Location) (likely *hcloud.Location) {
	name := ""
	if len(usable) > 0 {
		likely = usable[max(0, slices.IndexFunc(usable, func(l *hcloud.Location) bool { return hetzner.OfferOf(f.serverType, l.Name).Available }))]
		name, d.after.Location = likely.Name, likely.Name
	}
	if notice := hetzner.OfferOf(f.serverType, name).Notice(f.now); notice != "" {
		d.warn("%s", notice)
	}
	return likely
}
