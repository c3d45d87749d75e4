package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/savedtest"
)

// small has 8 lines. A test's lines replace its top-level keys of the same name, or follow it.
const small = `cluster: demo
hetzner: {network: demo, image: ubuntu-24.04}
k3s: {server: "https://10.0.0.2:6443"}
pools:
  - name: small
    server_type: CX23
    location: fsn1
    max: 5
`

func with(lines string) string {
	text := small
	for _, key := range []string{"cluster:", "hetzner:", "k3s:", "pools:"} {
		if strings.Contains("\n"+lines, "\n"+key) {
			text = strings.Replace(text, key, "x-"+key, 1)
		}
	}
	return text + lines
}

func k3s(keys string) string   { return `k3s: {server: "https://10.0.0.2:6443", ` + keys + "}" }
func cloud(keys string) string { return "hetzner: {network: demo, image: debian-12, " + keys + "}" }
func pool(keys string) string  { return "pools: [{server_type: cx23, location: fsn1, " + keys + "}]" }

func load(t *testing.T, lines string, files ...string) *File {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		bed.WriteFile(t, dir, files[i], files[i+1])
	}
	file, err := Load(bed.WriteFile(t, dir, "autoscaler.yaml", with(lines)), "")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

var refused = []struct{ lines, want string }{
	{"lables: {}", `unknown key "lables"; did you mean labels?`},
	{"cluster: ''", "cluster is missing"},
	{"cluster: My_Cluster", `cluster "My_Cluster" makes an invalid server name`},
	{"pools: []", "pools is missing or empty"},
	{pool("name: a"), "pools[0].max is missing"},
	{pool("name: a, min: 3, max: 2"), "pools[0].max is 2, and min is above it at 3"},
	{pool("name: a, min: -1, max: 2"), "pools[0].min must be 0 or more"},
	{pool("name: a-, max: 1"), `"a-" makes an invalid server name`},
	{pool("max: 1, name: " + strings.Repeat("a", 42)), "of 47 characters, too long for a server name; shorten it to 46"},
	{"pools: [&a {name: a, server_type: cx23, location: fsn1, max: 1}, *a]", `pools[1].name "a" is a duplicate of the pool on line 9`},
	{"pools: [{name: a, server_type: 'cx23:x', location: fsn1, max: 1}]", "server_type must be a name such as cx23"},
	{"pools: [{name: a, server_type: cx23, location: 1, max: 1}]", "location must be a name such as fsn1"},
	{pool("name: a, max: 1, labels: {node-role.kubernetes.io/worker: ''}"), "is one that a kubelet may not set"},
	{"labels: [a.k8s.io/b=c]", "is one that a kubelet may not set"},
	{"labels: {'a b': c}", "is not a valid key"},
	{"labels: {a: 'b,c=d'}", `has the invalid value "b,c=d"`},
	{"labels: {hcloud/node-group: other}", "is set by the node itself"},
	{"labels: {kubernetes.io/os: windows}", "is set by the node itself"},
	{"taints: [{key: a, effect: noschedule}]", "did you mean NoSchedule?"},
	{"taints: [{key: a}]", "needs one of the effects"},
	{"taints: ['a=b:NoSchedul']", "did you mean NoSchedule?"},
	{"taints: [{key: 'a:b', effect: NoExecute}]", `has the invalid key "a:b"`},
	{"startup_taints: [{key: a, value: 'b c', effect: NoExecute}]", `has the invalid value "b c"`},
	{"kubelet_args: ['max-pods 50']", "must be written flag=value"},
	{"kubelet_args: [--node-labels=a=b]", "set labels instead"},
	{"hetzner: {image: debian-12}", "hetzner.network is missing"},
	{"hetzner: {network: a, image: {}}", "hetzner.image is missing"},
	{"hetzner: {network: a, image: {amd46: a}}", "did you mean amd64?"},
	{cloud("route_via_gateway: true"), "set public_ipv4: false"},
	{cloud("nat_router: router"), "must be the router's private IPv4 address"},
	{cloud("nat_router: 10.0.0.9, public_ipv4: true"), "would not be used"},
	{"k3s: {server: '10.0.0.2:6443'}", "k3s.server must be a URL"},
	{"k3s: {server: 'https://node:marker@10.0.0.2'}", "k3s.server must be a URL"},
	{"k3s: {server: 'https://10.0.0.2:64433333'}", "k3s.server must be a URL"},
	{k3s("agent_config: {server: 10.0.0.3}"), "k3s.agent_config.server must be a URL"},
	{k3s("agent_config: {server: null}"), "k3s.agent_config.server must be a URL"},
	{k3s("agent_config: {protect-kernel-defaults: yes}"), `must be true or false, not "yes"`},
	{k3s("token: marker"), `unknown key "token"`},
	{k3s("token_env: A, token_file: b"), "are both set"},
	{k3s("version: 1.30"), `not "1.30"; for a minor version set channel`},
	{k3s("channel: 1.30"), "must be a channel such as v1.34"},
	{k3s("channel: v1.34.3"), "for one release set version"},
	{k3s("channel: stabel"), "must be a channel such as v1.34"},
	{k3s("ip_families: [ipv5]"), "ipv4"},
	{pool("name: a, max: 1, subnet: 10.0.1.1/24"), "must be a subnet's range"},
	{pool("name: a, max: 1, server_labels: {a: b c}"), `pools[0].server_labels: label "a" has the invalid value`},
	{pool("name: a, max: 1, server_labels: {hcloud/node-group: b}"), "is set by the autoscaler"},
	{"kubelet_args: [node_labels+=a=b]", "set labels instead"},
	{"autoscaler: {extra_args: [-expander=random]}", "must be written --flag=value"},
	{"autoscaler: {extra_args: [--cloud_provider=aws]}", "which hstage sets"},
	{k3s("version: v1.34.3+k3s1, channel: stable"), "are both set"},
	{k3s("flannel_interface: 'a b'"), "must be an interface's name"},
	{k3s("registries: {mirors: {}}"), "did you mean mirrors?"},
	{k3s("agent_config: {a: {b: c}}"), "must be a value or a list of values"},
	{k3s("agent_config: {node-label+: [kubernetes.io/role=a]}"), "is one that a kubelet may not set"},
	{k3s("agent_config: {node-taint: a}"), "needs one of the effects"},
	{k3s("agent_config: {node-name: a}"), "finds a server by its name"},
	{"nodes: {dns_servers: [dns.example.com]}", "must be an IP address"},
	{"nodes: {dns_servers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}", "reads only three"},
	{"nodes: {authorized_keys: [marker]}", "is not one public SSH key"},
	{"nodes: {files: [{path: etc/a}]}", "must be the absolute path of a file"},
	{"nodes: {files: [{path: /etc/rancher/k3s//config.yaml}]}", "which hstage writes"},
	{"nodes: {files: [{path: /a}, {path: /a}]}", "repeats /a"},
	{"nodes: {files: [{path: /a, permissions: rw}]}", "must be octal"},
	{"autoscaler: {image: 'example.com/autoscaler:v1'}", "without a tag"},
	{"autoscaler: {version: v1.34}", "must be a whole tag"},
	{"autoscaler: {namespace: Kube}", "must be a namespace's name"},
	{"autoscaler: {token_secret: {name: cluster-autoscaler-config}}", "must be a Secret's name, other than"},
	{"autoscaler: {server_creation_timeout: 90s}", "whole minutes"},
	{"autoscaler: {stderr_threshold: info}", "did you mean INFO?"},
	{"autoscaler: {replicas: -1}", "must be 0 or more"},
	{"autoscaler: {extra_args: [expander=random]}", "must be written --flag=value"},
	{"autoscaler: {extra_args: ['--expander random']}", "must be written --flag=value"},
	{"autoscaler: {extra_args: ['--nodes=0:1:cx23:fsn1:a']}", "add a pool instead"},
	{"autoscaler: {resources: {limits: {memory: 1GB}}}", "must be a quantity"},
	{"autoscaler: {resources: {limits: {ram: 1Gi}}}", "is no resource"},
	{"autoscaler: {resources: {requests: {cpu: 1}, limits: {cpu: 500m}}}", "is above its limit"},
	{"autoscaler: {tolerations: [{effect: NoSchedule}]}", "has no key"},
	{"ssh: {port: 70000}", "must be from 1 to 65535"},
	{"ssh: {bastion: {user: ops}}", "ssh.bastion.host is missing"},
}

func TestRefusesWithFileAndLine(t *testing.T) {
	for _, test := range refused {
		_, err := Parse("f", []byte(with(test.lines)))
		if err == nil || !strings.HasPrefix(err.Error(), "f:9: ") || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "marker") {
			t.Errorf("%s\ngot  %v\nwant f:9: ...%s", test.lines, err, test.want)
		}
	}
}

func TestAcceptsLabelsThatAKubeletMaySet(t *testing.T) {
	load(t, "labels: [node.kubernetes.io/a=b, x.kubelet.kubernetes.io/a=b, topology.kubernetes.io/zone=a, notkubernetes.io/a, kubernetes.io, kubernetes.io/os=linux]")
}

func TestDefaultsThatFollowFromOtherKeys(t *testing.T) {
	type network struct {
		IPv4, IPv6, Gateway bool
		Resolvers           int
	}
	for lines, want := range map[string]network{
		"":                            {true, true, false, 0},
		cloud("public_ipv4: no"):      {false, true, true, 2},
		cloud("nat_router: 10.0.0.9"): {false, false, true, 2},
		cloud("nat_router: 10.0.0.9, public_ipv6: true") + "\nnodes: {dns_servers: [192.0.2.1]}": {false, true, true, 1},
		cloud("public_ipv4: false, route_via_gateway: false"):                                    {false, true, false, 0},
	} {
		file := load(t, lines)
		if got := (network{file.Hetzner.PublicIPv4, file.Hetzner.PublicIPv6, file.Hetzner.RouteViaGateway, len(file.Nodes.DNSServers)}); got != want {
			t.Errorf("%s: got %+v, want %+v", lines, got, want)
		}
	}
}

func TestSSHKeysAreRelativeToTheFile(t *testing.T) {
	got := load(t, "ssh: {key_file: id, bastion: {host: 203.0.113.7}}").SSH
	want := SSH{"root", 22, got.KeyFile, Bastion{"203.0.113.7", 22, "root", got.KeyFile}, "accept-new", ""}
	if got != want || !filepath.IsAbs(got.KeyFile) {
		t.Errorf("got %+v", got)
	}
}

func TestGroupNames(t *testing.T) {
	for lines, want := range map[string]string{"": "demo-small", "use_cluster_name: false": "small", "cluster: ''\nuse_cluster_name: no": "small"} {
		if file := load(t, lines); file.Group(file.Pools[0]) != want || file.PoolOf(want) != 0 || file.Pools[0].ServerType != "cx23" {
			t.Errorf("%q: want the group %s of cx23 in %+v", lines, want, file)
		}
	}
}

func TestToken(t *testing.T) {
	t.Setenv("K3S_TOKEN", " from-env\n")
	t.Setenv("EMPTY", "")
	for lines, want := range map[string]string{
		"":                         "from-env",
		k3s("token_file: token"):   "from-file",
		k3s("token_file: two"):     "holds more than one line",
		k3s("token_file: none"):    "k3s token create",
		k3s("token_env: EMPTY"):    "autoscaler.yaml:9: the variable EMPTY holds no k3s token",
		k3s("token_env: a-marker"): "the variable that k3s.token_env names holds no",
	} {
		got, err := load(t, lines, "token", "\ufefffrom-file\r\n", "two", "marker\nmarker").Token()
		if err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker")) {
			t.Errorf("%s: got %q, %v; want %s", lines, got, err, want)
		}
	}
}

func TestRegistries(t *testing.T) {
	const text = "# ours\nmirrors:\n  docker.io:\n    endpoint: [mirror.example.com]\n"
	files := []string{
		"good", "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "blank", " \n",
		"shape", "configs:\n  a:\n    auth: marker", "url", "mirrors: {a: {endpoint: ['ftp://a:marker@b'], rewrite: {'(': b}}}",
	}
	for keys, want := range map[string]string{
		"registries_file: good":     text,
		"registries: ' '":           "",
		`registries: "mirrors: {}"`: "mirrors: {}\n",
		"registries: {mirrors: {'*': }, configs: {a: {auth: {password: 0x10}, tls: {insecure_skip_verify: yes}}}}": "configs:\n  \"a\":\n    auth:\n" +
			"      password: \"0x10\"\n    tls:\n      insecure_skip_verify: true\nmirrors:\n  \"*\": {}\n",
	} {
		got, err := load(t, k3s(keys), files...).Registries()
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", keys, err, diff)
		}
	}
	for keys, want := range map[string]string{
		"registries_file: none":   "autoscaler.yaml:9: k3s.registries_file",
		"registries_file: blank":  "blank is empty",
		"registries_file: shape":  "shape:3: configs.a.auth must be a map",
		"registries_file: url":    "is not a URL",
		"registries_file: ./url":  "is no regular expression",
		"registries: 'mirror: a'": "autoscaler.yaml:9: k3s.registries:1: unknown key",
	} {
		if _, err := load(t, k3s(keys), files...).Registries(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker") {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

func TestNodeFilesAreCopiedByteForByte(t *testing.T) {
	const content = "\xff\xfe\r\n"
	files, err := load(t, "nodes: {files: [{path: /a, source: a, permissions: 0600}]}", "a", content).NodeFiles()
	if err != nil || files[0].Content != content || files[0].Permissions != "0600" {
		t.Errorf("got %+v, %v", files, err)
	}
	_, err = load(t, "nodes: {files: [{path: /a, source: a}]}", "a", strings.Repeat("a", 1<<20+1)).NodeFiles()
	if err == nil || !strings.Contains(err.Error(), "is over 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingFilePointsToInit(t *testing.T) {
	if _, err := Load(filepath.Join(t.TempDir(), "autoscaler.yaml"), ""); err == nil || !strings.Contains(err.Error(), "autoscaler init") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	full, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full)
	f.Add([]byte(with(k3s("registries: {mirrors: {a: {rewrite: {'(': b}}}}") + "\n" + pool("name: a, max: 1, taints: ['a=b:NoExecute']"))))
	for _, test := range refused[:12] {
		f.Add([]byte(with(test.lines)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := Parse("f", text)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if file == nil {
			return
		}
		for _, pool := range file.Pools {
			file.Node(pool)
			for _, taint := range pool.Taints {
				if err == nil && ParseTaint(taint.String()) != taint {
					t.Errorf("k3s would misread the taint %+v", taint)
				}
			}
		}
		if file.K3s.RegistriesFile == "" {
			if _, err := file.Registries(); err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
	})
}

func TestTheFileAndThoseItNamesAsPeopleSaveThem(t *testing.T) {
	const registries = "# café\nmirrors: {a: {endpoint: [b]}}\n"
	text := with("x-base: &base {server_type: cx23, location: fsn1, max: 9}\n" + k3s("token_file: le jeton, registries_file: RÉG.YAML") + "\n" +
		"use_cluster_name:\tno # note\npools:\n- {<<: *base, name: 007, max: 1, labels: {on: 1.30, tls: no}}\n...\n")
	want := []Pool{{Name: "007", ServerType: "cx23", Location: "fsn1", Max: 1, Labels: Labels{"on": "1.30", "tls": "no"}}}
	for form, content := range savedtest.Forms(text) {
		t.Run(form, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "mon café")
			bed.WriteFile(t, dir, "le jeton", savedtest.Forms("K10::secret\n")[form])
			bed.WriteFile(t, dir, "RÉG.YAML", savedtest.Forms(registries)[form])
			file, err := Load(bed.WriteFile(t, dir, "AUTOSCALER.YML", content), "")
			bed.Must(t, err)
			token, err := file.Token()
			bed.Must(t, err)
			read, err := file.Registries()
			bed.Must(t, err)
			bed.Equal(t, "pools", file.Pools, want)
			bed.Equal(t, "group, token and registries", []string{file.Group(want[0]), token, strings.TrimRight(read, "\n") + "\n"}, []string{"007", "K10::secret", registries})
		})
	}
}

func TestNoProblemIsLeftOut(t *testing.T) {
	_, err := Parse("f", []byte(with("taints:\n"+strings.Repeat("  - a:Never\n", 30))))
	if err == nil || strings.Count(err.Error(), "needs one of the effects") != 30 {
		t.Errorf("want 30 problems, got\n%v", err)
	}
}

func TestAPrintedPoolReadsBack(t *testing.T) {
	want := Pool{
		Name: "007", ServerType: "cx23", Location: "fsn1", Max: 1, Labels: Labels{"no": "1.30"},
		KubeletArgs: []string{"eviction-hard=memory.available<5%", "a=\"b\" \\ #c\t\u0085ü"},
	}
	if diff := cmp.Diff([]Pool{want}, load(t, "pools:\n"+want.YAML()).Pools); diff != "" || !strings.Contains(want.YAML(), "available<5%") {
		t.Errorf("%s\n%s", want.YAML(), diff)
	}
}

func TestTheManualsMicroOSExample(t *testing.T) {
	manual, err := os.ReadFile(bed.Repo(t, "docs/autoscaler.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "### MicroOS")
	_, example, _ := strings.Cut(section, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if nodes := load(t, example).Nodes; len(nodes.Files) != 1 || nodes.Files[0].Content != "REBOOT_METHOD=kured\n" || len(nodes.PreInstall) != 1 {
		t.Errorf("got %+v", nodes)
	}
}
