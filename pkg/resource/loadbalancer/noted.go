package loadbalancer

import (
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// notePrefix begins the labels that hold the private targets while a balancer changes its address, so that the
// next run adds them again if this one ends early. They hold one text, since a selector is no valid label value.
const notePrefix = hetzner.OwnPrefix + "targets-"

// noteNetwork is the label with the id of the network in which the balancer had those targets.
const noteNetwork = notePrefix + "network"

const maxLabelValue = 63

var noteEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// noteTargets adds the step that writes the labels, or without targets removes them.
func noteTargets(d *draft, network int64, targets []target) {
	var text []byte
	for _, t := range targets {
		value := identify(d, t)
		if t.LabelSelector != nil {
			value = t.LabelSelector.Selector
		}
		text = fmt.Appendf(text, "%s %s\x00", t.Type, value)
	}
	earlier := len(d.Steps)
	d.EditOwnLabels(func(labels map[string]string) {
		deleteNote(labels)
		for i, part := range slices.Collect(slices.Chunk(noteEncoding.AppendEncode(nil, text), maxLabelValue)) {
			labels[fmt.Sprint(notePrefix, i)], labels[noteNetwork] = string(part), fmt.Sprint(network)
		}
	})
	if len(d.Steps) > earlier { // it decides what a later run adds, so it is a change
		d.Steps[earlier].Hidden = false
	}
}

func deleteNote(labels map[string]string) {
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.HasPrefix(key, notePrefix) })
}

func notedNetwork(d *draft) int64 { return hetzner.ParseID(d.Now.Labels[noteNetwork]) }

// notedTargets returns those of the labels, without servers that have gone since.
func notedTargets(d *draft) (targets []target) {
	var encoded []byte
	for i := 0; d.Now.Labels[fmt.Sprint(notePrefix, i)] != ""; i++ {
		encoded = append(encoded, d.Now.Labels[fmt.Sprint(notePrefix, i)]...)
	}
	text, _ := noteEncoding.AppendDecode(nil, encoded) // what someone has edited names no target
	for entry := range strings.SplitSeq(string(text), "\x00") {
		kind, value, _ := strings.Cut(entry, " ")
		switch t := (target{Type: hcloud.LoadBalancerTargetType(kind)}); t.Type {
		case hcloud.LoadBalancerTargetTypeServer:
			if server := converge.After(d.View, hetzner.Servers, hetzner.ParseID(value)); server != nil {
				t.Server, t.UsePrivateIP = &hcloud.LoadBalancerTargetServer{Server: server}, true
				targets = append(targets, t)
			}
		case hcloud.LoadBalancerTargetTypeLabelSelector:
			t.LabelSelector, t.UsePrivateIP = &hcloud.LoadBalancerTargetLabelSelector{Selector: value}, true
			targets = append(targets, t)
		case hcloud.LoadBalancerTargetTypeIP:
			t.IP = &hcloud.LoadBalancerTargetIP{IP: value}
			targets = append(targets, t)
		}
	}
	return targets
}

// hasLeft reports, and warns, that a noted target's server is no longer in the wanted network.
func (s Spec) hasLeft(d *draft, t target) bool {
	network, _ := converge.One(d.View, hetzner.Networks, s.Network.Network) // place reports the error
	if t.Server == nil || network == nil || hetzner.Attachment(t.Server.Server, network.ID) != nil {
		return false
	}
	d.Warn("%s does not get its target %s again, which is not in network %q", d.Entry(), t.Server.Server.Name, network.Name)
	return true
}
