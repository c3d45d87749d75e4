package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// BuiltInKubeletArgs come before the user's.
var BuiltInKubeletArgs = []string{"cloud-provider=external", "volume-plugin-dir=/var/lib/kubelet/volumeplugins"}

// Node is what a pool's nodes will be.
type Node struct {
	Config map[string]any // k3s' config.yaml, without the token
	Labels Labels         // those that the node registers, and kubernetes.io/os
	Taints []Taint        // those that stay
}

// Node works out a pool's nodes. Labels and taints are read back from the finished config, so what the
// autoscaler is told cannot differ from what a node registers.
func (f *File) Node(pool Pool) Node {
	config := f.ownConfig(pool)
	for _, key := range slices.Sorted(maps.Keys(f.K3s.AgentConfig)) { // so KEY comes before KEY+
		value := f.K3s.AgentConfig[key]
		if list, adds := strings.CutSuffix(key, "+"); adds {
			config[list] = append(Texts(config[list]), Texts(value)...)
		} else if value == nil {
			delete(config, key)
		} else {
			config[key] = value
		}
	}

	// The autoscaler assumes this label of every node, but sets it on none.
	labels := ParseLabels(Texts(config["node-label"]))
	if !f.agent {
		labels[GroupLabel] = f.Group(pool)
	}
	config["node-label"] = labels.texts()
	labels["kubernetes.io/os"] = "linux"

	var taints []Taint
	for _, text := range Texts(config["node-taint"]) {
		taints = append(taints, ParseTaint(text))
	}
	taints = lastOfEach(taints)
	if len(taints) > 0 {
		config["node-taint"] = taintTexts(taints)
	} else {
		delete(config, "node-taint")
	}
	return Node{config, labels, slices.DeleteFunc(taints, func(taint Taint) bool {
		return slices.ContainsFunc(f.StartupTaints, func(startup Taint) bool { return startup.Key == taint.Key })
	})}
}

func (f *File) ownConfig(pool Pool) map[string]any {
	args := slices.Concat(BuiltInKubeletArgs, pool.KubeletArgs, f.KubeletArgs)
	for i := range args {
		args[i] = strings.TrimLeft(args[i], "-")
	}
	config := map[string]any{
		"server":      f.K3s.Server,
		"kubelet-arg": args,
		"node-label":  append(f.Labels.texts(), pool.Labels.texts()...),
		"node-taint":  taintTexts(slices.Concat(f.StartupTaints, f.Taints, pool.Taints)),
	}
	if f.K3s.FlannelInterface != "" {
		config["flannel-iface"] = f.K3s.FlannelInterface
	}
	if f.K3s.SELinux != nil {
		config["selinux"] = *f.K3s.SELinux
	}
	if f.K3s.PreferBundledBin {
		config["prefer-bundled-bin"] = true
	}
	return config
}

// Texts reads a value of k3s' config as the list that k3s makes of it.
func Texts(value any) []string {
	switch value := value.(type) {
	case nil:
		return nil
	case []string:
		return value
	case []any:
		texts := make([]string, len(value))
		for i, item := range value {
			texts[i] = fmt.Sprint(item)
		}
		return texts
	default:
		return []string{fmt.Sprint(value)}
	}
}

func (l Labels) texts() []string {
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		texts = append(texts, key+"="+l[key])
	}
	return texts
}

func taintTexts(taints []Taint) []string {
	var texts []string
	for _, taint := range taints {
		texts = append(texts, taint.String())
	}
	return texts
}

// lastOfEach keeps one taint for each key and effect: the API server refuses a Node with two.
func lastOfEach(taints []Taint) []Taint {
	var kept []Taint
	for _, taint := range taints {
		kept = append(slices.DeleteFunc(kept, func(earlier Taint) bool {
			return earlier.Key == taint.Key && earlier.Effect == taint.Effect
		}), taint)
	}
	return kept
}
