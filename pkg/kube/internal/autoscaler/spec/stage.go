package spec

import (
	"cmp"
	"fmt"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/server"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/textfile"
)

// Stage returns the stage whose autoscaler this is, or nil.
func (f *File) Stage() *file.File { return f.stage }

func parseStage(name string, text []byte, stage string, vars []string) (*File, error) {
	parsed, err := file.Parse(name, text, stage, vars...)
	if err != nil {
		return nil, err
	}
	if err := parsed.Err(); err != nil || !parsed.HasAutoscaler() {
		return nil, cmp.Or(err, fmt.Errorf("stage %s in %s has no kubernetes.autoscaler", parsed.Stage, name))
	}
	return OfStage(parsed)
}

// OfStage is Parse for the autoscaler of a stage, whose keys it turns into what the project knows them by.
func OfStage(stage *file.File) (f *File, err error) {
	f = Defaults()
	f.Cluster, f.stage = stage.Stage, stage
	path, keys := stage.Kubernetes.Autoscaler.Source()
	if keys != nil {
		f, err = f.finish(config.Options{Text: stage.Fill}.ParsePart(*keys, f))
	} else if text, readErr := textfile.ReadFile(path, config.MaxSize); readErr != nil {
		return nil, stage.ErrorAt("kubernetes.autoscaler", readErr)
	} else {
		f, err = f.finish(config.Parse(path, text, f))
	}
	if f == nil {
		return nil, err
	}
	h := &f.Hetzner
	h.Network, h.Firewall = stage.Reference(hetzner.Networks.Name, h.Network), stage.Reference(hetzner.Firewalls.Name, h.Firewall)
	h.SSHKey = stage.Reference(hetzner.SSHKeys.Name, h.SSHKey)
	for i := range f.Pools {
		f.Pools[i].PlacementGroup = stage.Reference(hetzner.PlacementGroups.Name, f.Pools[i].PlacementGroup)
	}
	return f, err
}

// onlyForAgents reports whether the file has no pools, and only holds the settings for groups that join.
func (f *File) onlyForAgents() bool {
	return len(f.Pools) == 0 && f.stage != nil && f.stage.HasAgents()
}

// ForAgent returns the file as it would be if a member with join were its only pool. It records the problems
// of the group's keys in the stage.
func (f *File) ForAgent(r *file.Resource) *File {
	m, agent := r.Settings.(file.Member), *f
	pool := Pool{Name: r.Entry, ServerType: m.Type, Labels: Labels{}}
	for key, value := range m.NodeLabels {
		pool.Labels[key] = f.stage.Expand(r, "node_labels."+key, value)
	}
	for _, given := range m.Taints {
		if taint := Taint(given.Value); taint.Effect != "" {
			pool.Taints = append(pool.Taints, taint)
		} else {
			pool.Taints = append(pool.Taints, ParseTaint(taint.Key))
		}
	}
	validateLabels(problems{f.stage.Source()}, r.Path+".node_labels", pool.Labels)
	validateTaints(problems{f.stage.Source()}, r.Path+".taints", pool.Taints)

	public := func(ref *string, enable *bool) bool { return !server.PublicIP{Ref: ref, Enable: enable}.None() }
	image := f.stage.Expand(r, "image", m.Image)
	agent.agent, agent.Pools, agent.Labels, agent.Taints = true, []Pool{pool}, nil, nil
	agent.Hetzner = Hetzner{
		Network: f.Hetzner.Network, Image: Image{image, image}, NATRouter: f.Hetzner.NATRouter,
		PublicIPv4: public(m.IPv4, m.EnableIPv4), PublicIPv6: public(m.IPv6, m.EnableIPv6),
	}
	if len(m.Firewalls) == 1 { // several allow what any of them does, which the checks cannot tell
		agent.Hetzner.Firewall = f.stage.Reference(hetzner.Firewalls.Name, m.Firewalls[0])
	}
	if agent.Hetzner.RouteViaGateway = !agent.Hetzner.PublicIPv4; !f.Has("nodes.dns_servers") {
		agent.Nodes.DNSServers = agent.Hetzner.dnsServers()
	}
	return &agent
}

// Command returns a command line of hstage for this file, or its stage.
func (f *File) Command(words string) string {
	if f.stage != nil {
		return f.stage.Command(words)
	}
	return "hstage " + words + " -f " + f.Name()
}
