package hcloud

import (
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
	"github.com/hstage/hstage/pkg/stage/owner"
)

// groupValues are what group_by can sort servers by, besides labels.
var groupValues = map[string]func(*hcloud.Server) string{
	"location":     locationName,
	"server_type":  func(s *hcloud.Server) string { return serverType(s).Name },
	"architecture": func(s *hcloud.Server) string { return string(serverType(s).Architecture) },
	"status":       func(s *hcloud.Server) string { return string(s.Status) },
	"image":        func(s *hcloud.Server) string { return imageName(s.Image) },
}

var groupKeys = slices.Sorted(maps.Keys(groupValues))

func (b builder) groups(server *hcloud.Server) []string {
	groups := []string{b.Group}
	if service := server.Labels["service"]; service != "" {
		groups = append(groups, service)
		for group, services := range b.ServiceGroups {
			if slices.Contains(services, service) {
				groups = append(groups, group)
			}
		}
	}
	if stage := server.Labels[owner.PlainLabel]; stage != "" {
		groups = append(groups, "stage_"+stage)
	}
	if group := b.serverGroup(server); group != "" {
		groups = append(groups, group)
	}
	for _, key := range b.GroupBy {
		var value string
		if label, ok := strings.CutPrefix(key, "label:"); ok {
			label = strings.TrimSpace(label)
			key, value = "label_"+label, server.Labels[label]
		} else {
			value = groupValues[key](server)
		}
		if value != "" {
			groups = append(groups, hosts.Identifier(key+"_"+value))
		}
	}
	return groups
}

// serverGroup returns the group of the stage file that has made the server, or "".
func (s Settings) serverGroup(server *hcloud.Server) string {
	if group, number := owner.SplitKey(server.Labels[owner.KeyLabel]); number > 0 && server.Labels[hetzner.StageLabel] == s.Stage {
		return s.ServerGroups[group]
	}
	return ""
}
