package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// topLevel is what the file says once, for every resource.
type topLevel struct {
	location *hcloud.Location // empty if no resource has one
	labels   map[string]string
}

func sharedBy(items []*item) topLevel {
	top := topLevel{location: &hcloud.Location{}}
	var locations []*hcloud.Location
	var labels []map[string]string
	for _, it := range items {
		if location := locationOf(it.Record); location != nil {
			locations = append(locations, location)
		}
		if it.Kind != hetzner.SSHKeys.Name { // it is never labelled
			labels = append(labels, top.ownLabels(it))
		}
	}
	if len(locations) > 0 {
		top.location, _ = mostCommon(locations)
	}
	if len(labels) > 1 {
		top.labels = labels[0]
		maps.DeleteFunc(top.labels, func(key, value string) bool {
			return slices.ContainsFunc(labels[1:], func(other map[string]string) bool { has, ok := other[key]; return !ok || has != value })
		})
	}
	return top
}

func locationOf(record any) *hcloud.Location {
	switch r := record.(type) {
	case *hcloud.Server:
		return r.Location
	case *hcloud.Volume:
		return r.Location
	case *hcloud.PrimaryIP:
		return r.Location
	case *hcloud.FloatingIP:
		return r.HomeLocation
	case *hcloud.LoadBalancer:
		return r.Location
	}
	return nil
}

// ownLabels returns those that the file must state for a resource itself.
func (top topLevel) ownLabels(it *item) map[string]string {
	labels := map[string]string{}
	for key, value := range it.Labels {
		if _, shared := top.labels[key]; !shared && key != owner.PlainLabel && !strings.HasPrefix(key, hetzner.OwnPrefix) && !strings.HasPrefix(key, owner.ControllerPrefix) {
			labels[key] = value
		}
	}
	return labels
}

// common returns the last settings of an entry of any kind but servers.
func (top topLevel) common(it *item) mapping {
	return mapping{}.with("delete_protection", it.Protected).with("labels", labelMapping(top.ownLabels(it)))
}

func labelMapping(labels map[string]string) (m mapping) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		m = append(m, setting{key: key, value: labels[key]})
	}
	return m
}
