package autoscaler_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

func readFile(path string) string { return string(must(os.ReadFile(path))) }

func TestCheckPassesASoundFile(t *testing.T) {
	s := newStage(t)
	if out := s.run(0, "check"); out.Stdout != "ok: 2 pools, autoscaler v1.34.5, k3s v1.34.3+k3s1\n" || out.Stderr != "" {
		t.Errorf("%+v", out)
	}
	s.assertNoWrites()
}

func TestCheckReportsEverythingAtOnce(t *testing.T) {
	s := newStage(t)
	s.cloud.Add(sim.Network{Name: "other"})
	s.addServer("theirs-1", "demo-small", "other")
	s.addServer("left-1", "demo-gone", "demo")
	s.deploy("chart", corev1.Container{Image: "example.com/cluster-autoscaler:v1"})
	must(s.Typed.CoreV1().Secrets(s.namespace).Update(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "hcloud"}}, metav1.UpdateOptions{}))
	s.edit("min: 0", "min: 9", "firewall: demo", "firewall: web", "    max: 10\n", "    max: 10\n    colour: red\n", "token_env: K3S_TOKEN", "token_env: UNSET")

	s.assertHas(s.run(1, "check").Stdout,
		"error: autoscaler.yaml:19: pools[0].max is 5, and min is above it",
		`error: autoscaler.yaml:24: unknown key "colour"`,
		"error: autoscaler.yaml:12: the variable UNSET holds no k3s token",
		`error: autoscaler.yaml:6: unknown firewall "web"`,
		"would count and delete them (theirs-1)",
		`has no key "token"`,
		"warning: autoscaler.yaml:14: node group demo-gone", "(left-1)",
		"warning: Deployment "+s.namespace+"/chart is a second autoscaler",
		"error: the cloud controller "+s.namespace+"/cloud-controller does not know network demo")
	var report struct {
		Findings []struct{ Severity, Message string }
	}
	if err := json.Unmarshal([]byte(s.run(1, "check", "-o", "json").Stdout), &report); err != nil || len(report.Findings) != 9 {
		t.Errorf("got %+v, %v", report, err)
	}
	s.assertNoWrites()
}

func TestCheckGoesOnWithoutOneSide(t *testing.T) {
	s := newStage(t)
	s.edit("ssh_key: ops", "ssh_key: dev", "autoscaler:\n", "autoscaler:\n  token_secret: {name: none}\n")
	s.assertHas(s.run(1, "check", "--kubeconfig", s.shell.Write("empty", "")).Stdout, "no cluster is configured", "unknown SSH key")
	s.shell.Env = append(s.shell.Env, "HCLOUD_TOKEN=wrong-marker")
	s.assertHas(s.run(1, "check", "--as", "nobody").Stdout, "; check the token in HCLOUD_TOKEN", "; run this as a user who administers")
	s.shell.Env = append(s.shell.Env, "HCLOUD_TOKEN=")
	s.assertHas(s.run(1, "check").Stdout, "no Hetzner Cloud token", "/none is missing")
}

func TestCheckRefusesAnAutoscalerThatCannotBeTakenOver(t *testing.T) {
	s := newStage(t)
	s.deploy(name, corev1.Container{Image: "example.com/cluster-autoscaler:v1"})
	s.assertHas(s.run(1, "check").Stdout, "cannot be taken over")
}

func TestRender(t *testing.T) {
	s := newStage(t)
	masked := s.run(0, "render")
	s.assertHas(masked.Stdout, "kind: ServiceAccount", "kind: ClusterRoleBinding", "config.json: '***'", "kind: Deployment")
	s.assertHas(masked.Stderr, "masked", "--show-secrets")
	if out := s.run(0, "render", "--no-secret"); strings.Contains(out.Stdout, "kind: Secret") || out.Stderr != "" {
		t.Errorf("%+v", out)
	}
	s.assertHas(s.run(0, "render", "--user-data", "batch").Stdout, "#cloud-config\n", "- batch=true:NoSchedule", `token: "***"`)
	s.assertHas(s.run(0, "render", "--user-data", "batch", "--show-secrets").Stdout, "token: "+k3sToken)
	s.assertHas(s.run(1, "render", "--user-data", "btach").Stderr, "did you mean batch?")
	shown := s.run(0, "render", "--show-secrets").Stdout
	s.assertNoWrites()

	s.assertHas(s.run(1, "render", "--offline").Stderr, "give its id", "set autoscaler.version", "set k3s.version")
	s.edit("network: demo", "network: "+s.ids["HCLOUD_NETWORK"], "firewall: demo", "firewall: "+s.ids["HCLOUD_FIREWALL"], "ssh_key: ops", "ssh_key: "+s.ids["HCLOUD_SSH_KEY"],
		"k3s:\n", "k3s:\n  version: v1.34.3+k3s1\n", "autoscaler:\n", "autoscaler:\n  version: v1.34.5\n")
	s.cloud.ClearRequests()
	if offline := s.run(0, "render", "--offline", "--show-secrets").Stdout; offline != shown || len(s.proxy.Take())+len(s.cloud.Requests()) > 0 {
		t.Errorf("--offline sent a request, or printed other bytes:\n%s", offline)
	}

	if out := s.shell.Run("kubectl", "apply", "--dry-run=server", "-f", s.shell.Write("masked.yaml", masked.Stdout)); out.Code == 0 {
		t.Error("the API server takes a masked Secret")
	}
	s.shell.MustRun("kubectl", "apply", "--server-side", "-f", s.shell.Write("shown.yaml", shown))
}

func TestInit(t *testing.T) {
	s := newStage(t)
	s.cloud.Add(sim.Network{Name: "other"})
	must(s.Typed.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "control-1", Labels: map[string]string{"node-role.kubernetes.io/control-plane": "true"}},
	}, metav1.CreateOptions{}))

	s.assertHas(s.run(1, "init").Stderr, "autoscaler.yaml exists")
	if got := readFile(filepath.Join(s.shell.Dir, "autoscaler.yaml")); got != s.file {
		t.Errorf("the file is now\n%s", got)
	}

	s.run(0, "init", "-f", "new.yaml", "-n", s.namespace)
	s.assertHas(readFile(filepath.Join(s.shell.Dir, "new.yaml")), "network: demo\n", "firewall: demo\n", "ssh_key: ops\n", "server: https://10.0.0.2:6443\n")
	s.assertHas(s.run(0, "check", "-f", "new.yaml").Stdout, "ok: 1 pool,")
	s.assertNoWrites()

	s.shell.Env = append(s.shell.Env, "HCLOUD_TOKEN=", "KUBECONFIG="+s.shell.Write("empty", ""))
	s.assertHas(s.run(0, "init", "-f", "blank.yaml").Stderr, "no Hetzner Cloud token", "no cluster is configured", "k3s.server is missing")
}

func TestCheckSaysWhatItMayNotSee(t *testing.T) {
	s := newStage(t)
	must(s.Typed.RbacV1().RoleBindings(s.namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "tenant"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "tenant"}},
	}, metav1.CreateOptions{}))
	cluster.Eventually(t, "the binding to count", func() bool { return s.may("tenant", s.namespace, "get - secrets") })
	s.assertHas(s.run(0, "check", "--as", "tenant").Stdout, "warning: did not look for a second autoscaler", "ok: ")
}

func TestFlags(t *testing.T) {
	s := newStage(t)
	s.assertHas(s.run(1, "check", "-n", "other").Stderr, "drop the flag, or set autoscaler.namespace")
	s.assertHas(s.run(1, "render", "--no-secret", "--user-data", "small").Stderr, "--no-secret goes with neither")
	if schema := s.run(0, "schema").Stdout; schema != readFile(bed.Repo(t, "docs/autoscaler.schema.json")) {
		t.Errorf("the schema is not the manual's:\n%s", schema)
	}
	bed.WriteFile(t, s.shell.Home, "cli.toml", "[[contexts]]\nname = 'empty'\ntoken = '"+s.cloud.NewProject(strings.Repeat("e", 64)).Token+"'\n")
	s.assertHas(s.run(1, "check", "--hcloud-context", "empty").Stdout, `unknown network "demo"; the project has none`)

	manual, flag := readFile(bed.Repo(t, "docs/autoscaler.md")), regexp.MustCompile(`(?m)^ {6}(--[a-z-]+)`)
	for _, command := range []string{"init", "check", "render", "diff", "apply"} {
		_, row, _ := strings.Cut(manual, "| `"+command+"` |")
		row, _, _ = strings.Cut(row, "\n")
		for _, match := range flag.FindAllStringSubmatch(s.run(0, command, "--help").Stdout, -1) {
			s.assertHas(row+" --hcloud-context --stage", match[1])
		}
	}
}

func TestAServerTokenIsRefusedUnlessAllowed(t *testing.T) {
	s := newStage(t)
	s.shell.Env = append(s.shell.Env, "K3S_TOKEN=K10::server:marker")
	for _, command := range []string{"render", "apply"} {
		s.assertHas(s.run(1, command).Stderr, "autoscaler.yaml:12: the k3s token is a server token", "k3s token create")
	}
	s.assertNoWrites()
	s.edit("k3s:\n", "k3s:\n  allow_server_token: true\n")
	s.run(0, "apply")
}

func TestNodesOfADualStackClusterGetBothAddresses(t *testing.T) {
	const both = "NODE_IP_FAMILIES=('ipv4' 'ipv6')"
	s := newStage(t)
	must(s.Typed.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "control-1"}, Spec: corev1.NodeSpec{PodCIDRs: []string{"10.42.0.0/24", "fd00:42::/64"}},
	}, metav1.CreateOptions{}))
	s.run(0, "apply")
	if holders := s.holders(both); len(holders) != 1 {
		t.Errorf("the families are in %v, want the config Secret", holders)
	}
	s.assertHas(s.run(0, "render", "--user-data", "small").Stdout, both)

	s.edit("k3s:\n", "k3s:\n  version: v1.34.3+k3s1\n", "autoscaler:\n", "autoscaler:\n  version: v1.34.5\n")
	s.assertHas(s.run(0, "render", "--user-data", "small").Stdout, both)
	noCluster := []string{"render", "--user-data", "small", "--kubeconfig", s.shell.Write("empty", "")}
	s.assertHas(s.run(0, noCluster...).Stderr, "nodes get only an IPv4 address")
	s.edit("k3s:\n", "k3s:\n  ip_families: [ipv4, ipv6]\n")
	s.assertHas(s.run(0, noCluster...).Stdout, both)
}
