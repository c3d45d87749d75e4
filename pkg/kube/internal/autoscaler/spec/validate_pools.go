package spec

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/suggest"
)

// A server's name has at most 63 characters, and the autoscaler adds a hyphen and 16 digits.
const maxGroupName = 46

const maxPools = 1000

const labelRule = "use up to 63 letters, digits and inner -_. and, in a key, an optional prefix such as example.com/"

var (
	namePart = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	flagName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	effects  = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
)

func validatePools(p problems, f *File) {
	if f.UseClusterName && p.require("cluster", f.Cluster, "the cluster's name, which starts every node group's") {
		validateName(p, "cluster", f.Cluster)
	}
	validateLabels(p, "labels", f.Labels)
	validateTaints(p, "taints", f.Taints)
	validateTaints(p, "startup_taints", f.StartupTaints)
	validateKubeletArgs(p, "kubelet_args", f.KubeletArgs)
	if len(f.Pools) == 0 && !f.onlyForAgents() {
		p.reject("pools", "is missing or empty; the autoscaler needs at least one pool")
	}
	if len(f.Pools) > maxPools {
		p.reject("pools", "has %d entries, more than the limit of %d", len(f.Pools), maxPools)
		f.Pools = nil // later checks go on with what could be understood
	}
	for i, pool := range f.Pools {
		validatePoolName(p, f, i, pool)
		validatePool(p, i, pool)
	}
}

func validateName(p problems, key, name string) {
	if !namePart.MatchString(name) {
		p.reject(key, "%q makes an invalid server name; use lower-case letters, digits and inner hyphens", name)
	}
}

func validatePoolName(p problems, f *File, index int, pool Pool) {
	key, group := PoolKey(index, "name"), f.Group(pool)
	if !p.require(key, pool.Name, "a name such as small") {
		return
	}
	validateName(p, key, pool.Name)
	if len(group) > maxGroupName {
		p.reject(key, "makes the node group %q, of %d characters, too long for a server name; shorten it to %d", group, len(group), maxGroupName)
	}
	if first := f.PoolOf(group); first != index {
		p.reject(key, "%q is a duplicate of the pool on line %d; rename one", pool.Name, p.Line(PoolKey(first, "name")))
	}
}

func validatePool(p problems, index int, pool Pool) {
	for _, field := range [][3]string{{"server_type", pool.ServerType, "cx23"}, {"location", pool.Location, "fsn1"}} {
		key, value, example := PoolKey(index, field[0]), field[1], "a name such as "+field[2]
		if p.require(key, value, example) && (hetzner.ParseID(value) > 0 || !namePart.MatchString(value)) {
			p.reject(key, "must be %s, not %q", example, value)
		}
	}
	p.atLeastZero(PoolKey(index, "min"), pool.Min)
	switch key := PoolKey(index, "max"); {
	case !p.Has(key):
		p.reject(key, "is missing; set it to the most servers that the pool may have")
	case pool.Max < 0:
		p.atLeastZero(key, pool.Max)
	case pool.Min > pool.Max:
		p.reject(key, "is %d, and min is above it at %d; lower min or raise max", pool.Max, pool.Min)
	}
	validateLabels(p, PoolKey(index, "labels"), pool.Labels)
	validateTaints(p, PoolKey(index, "taints"), pool.Taints)
	validateKubeletArgs(p, PoolKey(index, "kubelet_args"), pool.KubeletArgs)
	if subnet, err := netip.ParsePrefix(pool.Subnet); pool.Subnet != "" && (err != nil || !subnet.Addr().Is4() || subnet != subnet.Masked()) {
		p.reject(PoolKey(index, "subnet"), "must be a subnet's range such as 10.0.1.0/24, not %q", pool.Subnet)
	}
	for _, name := range slices.Sorted(maps.Keys(pool.ServerLabels)) {
		key := PoolKey(index, "server_labels")
		if err := hetzner.CheckLabel(name, pool.ServerLabels[name]); err != nil {
			p.Errorf(key+"."+name, "%s: %v", key, err)
		} else if name == GroupLabel {
			p.Errorf(key+"."+name, "%s: label %q is set by the autoscaler; remove it", key, name)
		}
	}
}

func validateLabels(p problems, key string, labels Labels) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		problem := func(format string, args ...any) {
			p.Errorf(key+"."+name, "%s: label %q %s", key, name, fmt.Sprintf(format, args...))
		}
		switch value := labels[name]; {
		case len(validation.IsQualifiedName(name)) > 0:
			problem("is not a valid key; %s", labelRule)
		case len(validation.IsValidLabelValue(value)) > 0:
			problem("has the invalid value %q; %s", value, labelRule)
		case !kubeletMaySet(name):
			problem("is one that a kubelet may not set, so it would not start; use the prefix node.kubernetes.io/ or one of your own")
		case name == GroupLabel, name == "kubernetes.io/hostname", name == "kubernetes.io/os" && value != "linux":
			problem("is set by the node itself; remove it")
		}
	}
}

var kubeletLabels = []string{
	"kubernetes.io/arch", "kubernetes.io/os", "kubernetes.io/hostname",
	"beta.kubernetes.io/arch", "beta.kubernetes.io/os", "beta.kubernetes.io/instance-type",
	"topology.kubernetes.io/region", "topology.kubernetes.io/zone",
	"failure-domain.beta.kubernetes.io/region", "failure-domain.beta.kubernetes.io/zone",
}

func kubeletMaySet(label string) bool {
	prefix, _, hasPrefix := strings.Cut(label, "/")
	under := func(domain string) bool { return hasPrefix && strings.HasSuffix("."+prefix, "."+domain) }
	reserved := under("kubernetes.io") || under("k8s.io")
	return !reserved || under("node.kubernetes.io") || under("kubelet.kubernetes.io") || slices.Contains(kubeletLabels, label)
}

func validateTaints(p problems, key string, taints []Taint) {
	for i, taint := range taints {
		validateTaint(p, fmt.Sprintf("%s[%d]", key, i), taint)
	}
}

func validateTaint(p problems, key string, taint Taint) {
	if len(validation.IsQualifiedName(taint.Key)) > 0 {
		p.Errorf(key+".key", "%s has the invalid key %q; %s", key, taint.Key, labelRule)
	}
	if len(validation.IsValidLabelValue(taint.Value)) > 0 {
		p.Errorf(key+".value", "%s has the invalid value %q; %s", key, taint.Value, labelRule)
	}
	if !slices.Contains(effects, taint.Effect) {
		p.Errorf(key+".effect", "%s needs one of the effects %s, not %q%s", key, strings.Join(effects, ", "), taint.Effect, suggest.Hint(taint.Effect, effects))
	}
}

// With these the node would differ from what the autoscaler and the cloud controller expect.
var ownKubeletArgs = map[string]string{
	"node-labels":          "set labels instead",
	"register-with-taints": "set taints instead",
	"hostname-override":    "remove it",
}

func validateKubeletArgs(p problems, key string, args []string) {
	for i, flag := range K3sFlags(args) {
		item := fmt.Sprintf("%s[%d]", key, i)
		if !flagName.MatchString(flag.Name) {
			p.reject(item, "must be written flag=value, not %q", args[i])
		} else if remedy, own := ownKubeletArgs[flag.Name]; own {
			p.reject(item, "sets %s, which the autoscaler would not know of; %s", flag.Name, remedy)
		}
	}
}
