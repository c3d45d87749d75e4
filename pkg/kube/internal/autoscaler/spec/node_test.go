package spec

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNode(t *testing.T) {
	const group = "hcloud/node-group=demo-small"
	for _, test := range []struct {
		name, lines    string
		config         map[string]any // besides the server
		labels, taints []string       // that the autoscaler is told
	}{
		{
			"kubelet arguments go built-in, pool, top-level",
			pool("name: small, max: 1, kubelet_args: [--max-pods=50]") + "\nkubelet_args: [max-pods=60]",
			map[string]any{"node-label": []string{group}, "kubelet-arg": append(BuiltInKubeletArgs, "max-pods=50", "max-pods=60")},
			[]string{group}, nil,
		},
		{
			"a pool's labels and taints beat the top-level ones",
			pool("name: small, max: 1, labels: {a: 1.30}, taints: [{key: t, value: true, effect: NoSchedule}]") +
				"\nlabels: [a=top, b=no]\ntaints: ['t=top:NoSchedule', 't:NoExecute']",
			map[string]any{
				"node-label": []string{"a=1.30", "b=no", group}, "node-taint": []string{"t:NoExecute", "t=true:NoSchedule"}, "kubelet-arg": BuiltInKubeletArgs,
			},
			[]string{"a=1.30", "b=no", group}, []string{"t:NoExecute", "t=true:NoSchedule"},
		},
		{
			"the autoscaler is not told of a startup taint",
			"startup_taints: ['cni:NoExecute']",
			map[string]any{"node-label": []string{group}, "node-taint": []string{"cni:NoExecute"}, "kubelet-arg": BuiltInKubeletArgs},
			[]string{group}, nil,
		},
		{
			"the agent config is merged last, and the autoscaler is told the outcome",
			"labels: {a: b}\ntaints: ['a:NoSchedule']\n" + k3s("selinux: true, prefer_bundled_bin: true, flannel_interface: wg0, "+
				"agent_config: {selinux: false, node-label: c=d, node-taint+: ['e:NoExecute'], kubelet-arg: ~, lb-server-port: 6445}"),
			map[string]any{
				"node-label": []string{"c=d", group}, "node-taint": []string{"a:NoSchedule", "e:NoExecute"},
				"selinux": false, "prefer-bundled-bin": true, "flannel-iface": "wg0", "lb-server-port": 6445,
			},
			[]string{"c=d", group}, []string{"a:NoSchedule", "e:NoExecute"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			file := load(t, test.lines)
			node := file.Node(file.Pools[0])
			test.config["server"] = "https://10.0.0.2:6443"
			want := []any{test.config, append(test.labels, "kubernetes.io/os=linux"), test.taints}
			if diff := cmp.Diff(want, []any{node.Config, node.Labels.texts(), taintTexts(node.Taints)}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPrintedPoolReadsBackTheSame(t *testing.T) {
	want := Pool{
		Name: "007", ServerType: "cx23", Location: "fsn1", Min: 1, Max: 2, Labels: Labels{"on": "1.30", "example.com/a": ""},
		Taints: []Taint{{"a", "", "NoSchedule"}, {"b", "true", "NoExecute"}}, KubeletArgs: []string{"eviction-hard=memory.available<5%,a=b #c"},
	}
	if diff := cmp.Diff([]Pool{want}, load(t, "pools:\n"+want.YAML()).Pools); diff != "" {
		t.Error(diff)
	}
}
