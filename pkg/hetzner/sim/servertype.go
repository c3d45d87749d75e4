package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

type serverType struct {
	entity
	Description  string          `json:"description"`
	Category     string          `json:"category"`
	Cores        int             `json:"cores"`
	CPUType      string          `json:"cpu_type"`
	Memory       float64         `json:"memory"`
	Disk         int             `json:"disk"`
	StorageType  string          `json:"storage_type"`
	Architecture string          `json:"architecture"`
	Deprecated   bool            `json:"deprecated"`
	Deprecation  *deprecation    `json:"deprecation"`
	Prices       []locationPrice `json:"prices"`
	Offers       []offer         `json:"locations"`

	source   ServerType
	unlisted bool // under any clock
}

// offer is a server type in one location.
type offer struct {
	ID          int64        `json:"id"`
	Name        string       `json:"name"`
	Available   bool         `json:"available"`
	Recommended bool         `json:"recommended"`
	Deprecation *deprecation `json:"deprecation"`

	soldOut bool
}

func (t *serverType) view(*call) any { return t }

// offerIn returns nil where the type is not sold, or no longer.
func (t *serverType) offerIn(l *location, now time.Time) *offer {
	for i, o := range t.Offers {
		if o.ID == l.ID && !o.Deprecation.over(now) {
			return &t.Offers[i]
		}
	}
	return nil
}

func (p *Project) stockServerTypes() {
	europe, america := []string{"fsn1", "nbg1", "hel1"}, []string{"ash", "hil"}
	eurasia := append([]string{"sin"}, europe...)
	for i, t := range []ServerType{
		{Name: "cx23", Cores: 2, Memory: 4, Disk: 40, MonthlyPrice: 2.99, Locations: europe},
		{Name: "cx33", Cores: 4, Memory: 8, Disk: 80, MonthlyPrice: 4.99, Locations: europe},
		{Name: "cx43", Cores: 8, Memory: 16, Disk: 160, MonthlyPrice: 8.99, Locations: europe},
		{Name: "cx53", Cores: 16, Memory: 32, Disk: 320, MonthlyPrice: 16.99, Locations: europe},
		{Name: "cax11", Cores: 2, Memory: 4, Disk: 40, MonthlyPrice: 3.29, Locations: europe, Architecture: "arm"},
		{Name: "cax21", Cores: 4, Memory: 8, Disk: 80, MonthlyPrice: 5.99, Locations: europe, Architecture: "arm"},
		{Name: "cax31", Cores: 8, Memory: 16, Disk: 160, MonthlyPrice: 11.99, Locations: europe, Architecture: "arm"},
		{Name: "cax41", Cores: 16, Memory: 32, Disk: 320, MonthlyPrice: 23.99, Locations: europe, Architecture: "arm"},
		{Name: "cpx22", Cores: 2, Memory: 4, Disk: 80, MonthlyPrice: 5.99, Locations: eurasia},
		{Name: "cpx32", Cores: 4, Memory: 8, Disk: 160, MonthlyPrice: 10.49, Locations: eurasia},
		{Name: "cpx42", Cores: 8, Memory: 16, Disk: 320, MonthlyPrice: 19.49, Locations: eurasia},
		{Name: "cpx11", Cores: 2, Memory: 2, Disk: 40, MonthlyPrice: 4.49, Locations: america},
		{Name: "cpx21", Cores: 3, Memory: 4, Disk: 80, MonthlyPrice: 8.99, Locations: america},
		{Name: "cpx31", Cores: 4, Memory: 8, Disk: 160, MonthlyPrice: 15.99, Locations: america},
		{Name: "ccx13", Cores: 2, Memory: 8, Disk: 80, MonthlyPrice: 11.99},
		{Name: "ccx23", Cores: 4, Memory: 16, Disk: 160, MonthlyPrice: 23.99},
	} {
		id := cmp.Or(map[string]int64{"cax11": 45, "cax21": 93}[t.Name], int64(101+i)) // those two have Hetzner's
		p.serverTypes.add(&serverType{entity: entity{ID: id, Name: t.Name}}).amend(p, t)
	}
	retired := p.serverTypes.add(&serverType{entity: entity{ID: 1, Name: "cx11"}, unlisted: true})
	retired.amend(p, ServerType{Cores: 1, Memory: 2, Disk: 20, Locations: europe, Deprecated: time.Date(2024, 6, 6, 8, 0, 0, 0, time.UTC)})
	retired.Deprecation.UnavailableAfter = time.Date(2024, 9, 6, 0, 0, 0, 0, time.UTC)
	for i := range retired.Offers {
		retired.Offers[i].Deprecation = retired.Deprecation
	}
}

func (in ServerType) seed(p *Project) (int64, error) {
	for _, names := range [][]string{in.Locations, in.SoldOut, in.Misreported, in.DeprecatedIn} {
		if _, err := findAll(&p.locations, names); err != nil {
			return 0, err
		}
	}
	if err := cmp.Or(
		oneOf("architecture", cmp.Or(in.Architecture, "x86"), architectures...),
		oneOf("storage_type", cmp.Or(in.StorageType, "local"), "local", "network"),
	); err != nil {
		return 0, err
	}
	t, known := p.serverTypes.byName[in.Name]
	if !known {
		if err := p.serverTypes.checkName(in.Name); err != nil {
			return 0, err
		}
		t = p.serverTypes.add(&serverType{entity: entity{ID: p.nextID(), Name: in.Name}})
	}
	t.amend(p, in)
	return t.ID, nil
}

func (t *serverType) amend(p *Project, in ServerType) {
	t.Description, t.Category, t.CPUType = strings.ToUpper(t.Name), "regular_purpose", "shared"
	if strings.HasPrefix(t.Name, "ccx") {
		t.Category, t.CPUType = "general_purpose", "dedicated"
	}
	t.Architecture = cmp.Or(in.Architecture, t.Architecture, "x86")
	t.StorageType = cmp.Or(in.StorageType, t.StorageType, "local")
	t.Cores, t.Memory, t.Disk = cmp.Or(in.Cores, t.Cores, 2), cmp.Or(in.Memory, t.Memory, 4), cmp.Or(in.Disk, t.Disk, 40)

	s := &t.source
	s.MonthlyPrice, s.Deprecated = cmp.Or(in.MonthlyPrice, s.MonthlyPrice, 5), cmp.Or(in.Deprecated, s.Deprecated)
	for kept, given := range map[*[]string][]string{
		&s.Locations: in.Locations, &s.SoldOut: in.SoldOut, &s.Misreported: in.Misreported, &s.DeprecatedIn: in.DeprecatedIn,
	} {
		if given != nil {
			*kept = slices.Clone(given)
		}
	}
	t.makeOffers(p.locations.items)
}

func (t *serverType) makeOffers(locations []*location) {
	s := t.source
	t.Prices, t.Offers, t.Deprecation = []locationPrice{}, []offer{}, deprecatedAt(s.Deprecated)
	for _, l := range locations {
		if s.Locations != nil && !slices.Contains(s.Locations, l.Name) {
			continue
		}
		o := offer{ID: l.ID, Name: l.Name, soldOut: slices.Contains(s.SoldOut, l.Name)}
		o.Available = o.soldOut == slices.Contains(s.Misreported, l.Name)
		if s.DeprecatedIn == nil || slices.Contains(s.DeprecatedIn, l.Name) {
			o.Deprecation = deprecatedAt(s.Deprecated)
		} else {
			t.Deprecation = nil // the type's own field speaks for all its locations
		}
		o.Recommended = o.Available && o.Deprecation == nil
		t.Offers, t.Prices = append(t.Offers, o), append(t.Prices, priceIn(l, s.MonthlyPrice))
	}
	t.Deprecated = t.Deprecation != nil
}
