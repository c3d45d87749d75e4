//go:build unix

package stage_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

const whole = `stage: dev
location: fsn1
ssh_keys:
  ops: {public_key_file: ops.pub}
networks:
  main: {ip_range: 10.0.0.0/16, subnets: [10.0.1.0/24]}
firewalls:
  nodes: {rules: []}
servers:
  control: {server_type: cx23, image: debian-13, ssh_keys: [ops], firewalls: [nodes], private_networks: [{name: main, ip: 10.0.1.2}]}
kubernetes:
  context: ${stage}
  manifests: [shop/]
  autoscaler:
    hetzner: {network: main, firewall: nodes, ssh_key: ops, image: ubuntu-24.04}
    k3s: {server: "https://10.0.1.2:6443", version: v1.34.3+k3s1}
    labels: {stage: "${stage}"}
    nodes: {pre_install: ['echo "${HOME}"']}
    pools: [{name: small, server_type: cx23, location: fsn1, min: 1, max: 4}]
`

const shop = `apiVersion: v1
kind: ConfigMap
metadata: {name: flags}
data: {colour: red}
---
apiVersion: v1
kind: Secret
metadata: {name: database}
stringData: {password: first-password}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: LoadBalancer, ports: [{port: 80}]}
`

func newWholeStage(t *testing.T) *operator {
	t.Helper()
	o := newOperator(t, cluster.NewWithoutControllers, whole)
	o.Write("shop/shop.yaml", shop)
	return o
}

func (o *operator) hasConfigMap(namespace, name string) bool {
	_, err := o.Typed.CoreV1().ConfigMaps(namespace).Get(o.t.Context(), name, get)
	return !apierrors.IsNotFound(err)
}

func TestOnePlanBuildsTheCloudTheManifestsAndTheAutoscaler(t *testing.T) {
	o := newWholeStage(t)
	o.cloud.Add(sim.SSHKey{Name: "someones", PublicKey: strings.TrimSpace(string(must(os.ReadFile("testdata/ops.pub"))))})
	bed.Mentions(t, o.run(1, "up --yes").Stderr, "the token Secret kube-system/hcloud is missing; --create-token-secret makes it")
	bed.Mentions(t, o.run(2, "plan --detailed-exitcode --create-token-secret").Stdout,
		"create server dev-control-1", "create ConfigMap default/flags", "create Deployment kube-system/cluster-autoscaler", "the autoscaler's pools add 3.49 to 13.96")
	plan := o.json(0, "plan --create-token-secret")
	done := o.json(0, "up --create-token-secret --expect "+plan.Plan)
	bed.Equal(t, "the run's objects against the plan's", done.Objects, plan.Objects)

	env := map[string]string{}
	container := must(o.Typed.AppsV1().Deployments("kube-system").Get(t.Context(), "cluster-autoscaler", get)).Spec.Template.Spec.Containers[0]
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	network, _, _ := o.cloud.Client.Network.GetByName(t.Context(), "dev-main")
	firewall, _, _ := o.cloud.Client.Firewall.GetByName(t.Context(), "dev-nodes")
	key, _, _ := o.cloud.Client.SSHKey.GetByName(t.Context(), "someones")
	bed.Equal(t, "the autoscaler's ids", env["HCLOUD_NETWORK"]+" "+env["HCLOUD_FIREWALL"]+" "+env["HCLOUD_SSH_KEY"], fmt.Sprint(network.ID, firewall.ID, key.ID))
	bed.Mentions(t, strings.Join(slices.Concat(container.Command, container.Args), " "), ":dev-small")
	bed.Mentions(t, string(must(o.Typed.CoreV1().Secrets("kube-system").Get(t.Context(), "cluster-autoscaler-config", get)).Data["config.json"]), `"stage":"dev"`)
	bed.Mentions(t, must(o.Typed.CoreV1().Secrets("default").Get(t.Context(), "dev", get)).Annotations["applyset.kubernetes.io/tooling"], "hstage")

	o.run(0, "autoscaler diff --detailed-exitcode")
	o.run(0, "up --detailed-exitcode")
	reads := map[string]bool{}
	for _, r := range o.cloud.Requests() {
		if reads[r.String()] {
			t.Errorf("a run with nothing to do sends %s twice", r)
		}
		reads[r.String()] = true
	}

	o.Write("shop/shop.yaml", strings.NewReplacer("flags", "options", "first-", "second-").Replace(shop))
	out := o.run(1, "up --yes")
	bed.Mentions(t, out.Stdout+out.Stderr, "update Secret default/database", "--allow-delete to delete ConfigMap default/flags")
	bed.Omits(t, out.Stdout, "first-password", "second-password", "c2Vjb25kLXBhc3N3b3Jk")
	bed.Mentions(t, o.run(1, "up --expect "+plan.Plan).Stderr, "the plan is now")
	o.run(0, "up --only cloud --detailed-exitcode")
	o.run(0, "up --yes --allow-delete --only cluster")
	bed.Equal(t, "the old and the new ConfigMap", []bool{o.hasConfigMap("default", "flags"), o.hasConfigMap("default", "options")}, []bool{false, true})
	for _, flag := range []string{"--context test", "--server http://127.0.0.1:1", "-n shop"} {
		bed.Mentions(t, o.run(1, "plan "+flag).Stderr, strings.Fields(flag)[0])
	}
}

func TestTheManifestsMayBringWhatTheAutoscalerNeeds(t *testing.T) {
	o := newWholeStage(t)
	must(o.Typed.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dev-control-1"}}, create))
	bed.Mentions(t, o.run(1, "up --yes").Stderr, "there is no sign of Hetzner's cloud controller")
	o.Write("shop/hcloud.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: hcloud, namespace: kube-system}\nstringData: {token: "+o.cloud.Token+"}\n---\n"+
		strings.NewReplacer("example.com/web}", "example.com/hcloud-cloud-controller-manager, env: [{name: HCLOUD_NETWORK, value: dev-main}]}").Replace(guardedWeb))
	o.run(0, "up --yes")
}

func TestABadFileBuysNoServer(t *testing.T) {
	o := newWholeStage(t)
	for _, c := range []struct{ file, old, new, online, offline string }{
		{"shop/shop.yaml", "data: {colour", "dta: {colour", "shop.yaml:1: ConfigMap default/flags", `shop.yaml:1: ConfigMap flags: strict decoding error: unknown field "dta"`},
		{"shop/shop.yaml", "{name: flags}\ndata:", "{name: flags, namespace: new}\ndta: {}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: new}}\n#", `unknown field "dta"`, `unknown field "dta"`},
		{"shop/shop.yaml", "port: 80", "port: eighty", "shop.yaml:11:", "shop.yaml:11: Service web"},
		{"shop/shop.yaml", "kind: Service", "kind: Servce", "shop.yaml:11:", "Kubernetes has no kind Servce in v1"},
		{"shop/shop.yaml", "{name: flags}", "{name: flags, annotations: {hstage/wave: first}}", "shop.yaml:1: the annotation hstage/wave", "shop.yaml:1: the annotation hstage/wave"},
		{"shop/shop.yaml", "{name: flags}", "{name: flags, annotations: {helm.sh/hook: preinstall}}", "did you mean pre-install?", "did you mean pre-install?"},
		{"shop/shop.yaml", "{name: flags}", "{name: flags", "shop.yaml:", "shop.yaml:"},
		{"shop/shop.yaml", "kind: Service\nmetadata: {name: web}\nspec: {type: LoadBalancer, ports: [{port: 80}]}", "kind: ConfigMap\nmetadata: {name: flags}", "also defined", "also defined"},
		{"stage.yaml", "[shop/]", "[shop/, shp/]", "stage.yaml:13: kubernetes.manifests[1]:", "stage.yaml:13: kubernetes.manifests[1]:"},
		{"stage.yaml", "  context: ${stage}\n", "", "stage.yaml:11: kubernetes.context: name the kubeconfig's context", "stage.yaml:11:"},
		{"stage.yaml", "context: ${stage}", "context: ${stge}", "stage.yaml:12: kubernetes.context: unknown variable ${stge}", "stage.yaml:12:"},
		{"stage.yaml", "max: 4", "mx: 4", `stage.yaml:19: unknown key "mx"`, `stage.yaml:19: unknown key "mx"`},
		{"stage.yaml", "network: main,", "network: mian,", `stage.yaml:15: unknown network "mian"`, `stage.yaml:15: unknown network "mian"`},
		{"stage.yaml", "https://10.0.1.2", "https://10.0.1.9", "stage.yaml:16: no server or load balancer", "stage.yaml:16: no server or load balancer"},
	} {
		o.Write("stage.yaml", whole)
		o.Write("shop/shop.yaml", shop)
		o.Write(c.file, strings.Replace(string(must(os.ReadFile(o.Dir+"/"+c.file))), c.old, c.new, 1))
		bed.Mentions(t, o.run(1, "up --yes --create-token-secret").Stderr, c.online)
		bed.Mentions(t, o.run(1, "up --yes --only cloud").Stderr, c.offline)
	}
}

func TestAFirstRunHasNoCluster(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", whole)
	u.Write("shop/shop.yaml", shop)
	bed.Mentions(t, u.run(2, "plan --detailed-exitcode").Stdout, "create server dev-control-1", "pools add", `the kubeconfig has no context "dev"`, "up --only cloud builds the servers")
	bed.Mentions(t, u.run(1, "up --yes").Stderr, "nothing was changed", "up --only cloud")
	bed.Mentions(t, u.run(0, "up --yes --only cloud").Stdout, "created server dev-control-1", "install Kubernetes on them, give the kubeconfig that context, and run up again")

	bed.WriteFile(t, u.Home, "kubeconfig", `{clusters: [{name: c, cluster: {server: "http://127.0.0.1:1"}}], contexts: [{name: dev, context: {cluster: c}}]}`)
	u.edit("control: {server_type: cx23", "control: {server_type: cx33")
	bed.Mentions(t, u.run(1, "up --only cloud --yes --allow-stop").Stderr, "stops or deletes dev-control-1", "does not answer", "--no-drain")
	u.run(0, "up --only cloud --yes --allow-stop --no-drain")

	u.cloud.Add(sim.Server{Name: "dev-small-1", Labels: map[string]string{"hcloud/node-group": "dev-small"}, Networks: []sim.Attachment{{Network: "dev-main"}}})
	bed.Mentions(t, u.run(0, "down --yes").Stdout, "deleted server dev-small-1", "deleted network dev-main", "so nothing is removed from it")
}

func TestDownRemovesTheManifestsThenTheAutoscalerThenTheCloud(t *testing.T) {
	o := newWholeStage(t)
	o.run(0, "up --yes --create-token-secret")
	pooled := func(name string, networks ...sim.Attachment) {
		o.cloud.Add(sim.Server{Name: name, Labels: map[string]string{"hcloud/node-group": "dev-small"}, Networks: networks, Created: longAgo})
	}
	pooled("dev-small-1", sim.Attachment{Network: "dev-main"})
	pooled("anothers")
	must(o.Typed.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dev-control-1", Labels: map[string]string{"node-role.kubernetes.io/control-plane": "true"}}}, create))
	uid := must(o.Typed.CoreV1().Services("default").Get(t.Context(), "web", get)).UID
	o.cloud.Add(sim.LoadBalancer{Name: "for-web", Labels: map[string]string{"hcloud-ccm/service-uid": string(uid)}})
	o.cloud.Add(sim.Volume{Name: "pvc-anothers"})
	must(o.Typed.CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Capacity: corev1.ResourceList{"storage": resource.MustParse("10Gi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi.hetzner.cloud", VolumeHandle: fmt.Sprint(o.cloud.Add(sim.Volume{Name: "pvc-ours"}))}},
	}}, create))
	plan := o.run(0, "down --dry-run").Stdout
	bed.Mentions(t, plan, "delete load_balancer for-web", "delete server dev-small-1", "skipped volume pvc-ours the cluster made it", "delete ConfigMap default/flags", "delete Deployment kube-system/cluster-autoscaler")
	bed.Omits(t, plan, "anothers")

	var order []string
	var mu sync.Mutex
	note := func(what string) {
		mu.Lock()
		defer mu.Unlock()
		order = slices.Compact(append(order, what))
	}
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
			note(map[bool]string{true: "autoscaler", false: "manifests"}[strings.Contains(r.URL.Path, "cluster-autoscaler")])
			if strings.HasSuffix(r.URL.Path, "deployments/cluster-autoscaler") {
				pooled("dev-small-late", sim.Attachment{Network: "dev-main"})
			}
		}
		server.ServeHTTP(w, r)
	})
	o.cloud.Before(func(r sim.Request) {
		if r.Method != http.MethodGet {
			note("cloud")
		}
	})
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss").Stdout, "deleted volume pvc-ours", "deleted server dev-small-late", "deleted Secret default/dev")
	bed.Equal(t, "the order", order, []string{"manifests", "autoscaler", "cloud"})
	bed.Equal(t, "the servers that are left, and the Node", [][]string{o.servers(), o.nodes()}, [][]string{{"anothers"}, {"dev-control-1"}})
	o.run(0, "down --detailed-exitcode")
}

var longAgo = time.Now().Add(-time.Hour)

func TestANamespaceGoesOnlyIfTheStageMadeIt(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, "kubernetes: {context: dev, namespace: 'shop-${stage}', manifests: shop.yaml}\n")
	o.Env = slices.DeleteFunc(o.Env, func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
	must(o.Typed.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop-old"}}, create))
	for stage, goes := range map[string]bool{"new": true, "old": false} {
		o.Write("shop.yaml", shop+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop-"+stage+"}}")
		o.run(0, "up --yes --stage "+stage)
		bed.Equal(t, "the ConfigMap", o.hasConfigMap("shop-"+stage, "flags"), true)
		o.run(0, "plan --detailed-exitcode --stage "+stage)
		o.run(0, "down --yes --stage "+stage+map[bool]string{false: " --allow-data-loss"}[goes])
		o.run(0, "down --detailed-exitcode --stage "+stage)
		namespace := must(o.Typed.CoreV1().Namespaces().Get(t.Context(), "shop-"+stage, get))
		bed.Equal(t, stage+": the ConfigMap is there, and the Namespace goes", []bool{o.hasConfigMap("shop-"+stage, "flags"), namespace.DeletionTimestamp != nil}, []bool{false, goes})
	}
}

func TestDriftIsFoundWithOnlyTheRightToRead(t *testing.T) {
	o := newWholeStage(t)
	o.run(0, "up --yes --create-token-secret")
	o.run(0, "apply --context dev -f "+bed.Repo(t, "examples", "rights", "reader.yaml"))
	config := must(clientcmd.LoadFromFile(o.Kubeconfig))
	config.Contexts["dev"], config.AuthInfos["admin"].Impersonate = config.Contexts["test"], "ci"
	bed.Must(t, clientcmd.WriteToFile(*config, o.Home+"/reader"))
	o.cloud.Project().AddReadOnlyToken("read-only-token")
	reader := o.user
	reader.Shell = new(*o.Shell)
	reader.Env = append(slices.Clone(o.Env), "KUBECONFIG="+o.Home+"/reader", "HCLOUD_TOKEN=read-only-token", "K3S_TOKEN=")
	cluster.Eventually(t, "the reader's rights", func() bool { return reader.Run(o.hstage, "plan", "--detailed-exitcode").Code == 0 })

	must(o.Typed.CoreV1().ConfigMaps("default").Patch(t.Context(), "flags", types.MergePatchType, []byte(`{"data": {"colour": "blue"}}`), metav1.PatchOptions{}))
	before := reader.json(0, "plan").Plan
	o.edit(`{stage: "${stage}"}`, "{tier: one}")
	one := reader.json(0, "plan").Plan
	o.edit("tier: one", "tier: two")
	bed.Equal(t, "ids for three configs of the autoscaler", len(slices.Compact(slices.Sorted(slices.Values([]string{before, one, reader.json(0, "plan").Plan})))), 3)
	reader.run(0, "plan --rotate-tokens=hetzner")
	o.edit("max: 4", "max: 5", "{rules: []}", "{rules: [{direction: in, protocol: icmp, source_ips: 0.0.0.0/0}]}")
	bed.Mentions(t, reader.run(2, "plan --detailed-exitcode -o markdown").Stdout,
		"! update firewall dev-nodes", "! update ConfigMap default/flags", "- colour: blue + colour: red", "! update Deployment kube-system/cluster-autoscaler", "+label tier=two", "the server did not check")
	secrets := map[string]string{"secrets.HCLOUD_READ_TOKEN": "read-only-token", "secrets.KUBECONFIG_READER": string(must(os.ReadFile(o.Home + "/reader")))}
	comment, passed := reader.workflow("drift.yaml", "plan", "pull_request", secrets)
	bed.Mentions(t, comment, "### Stage `dev`", "update ConfigMap default/flags")
	_, passedAtNight := reader.workflow("drift.yaml", "plan", "schedule", secrets)
	o.run(0, "up --expect "+reader.json(0, "plan").Plan)
	_, passedAfterUp := reader.workflow("drift.yaml", "plan", "schedule", secrets)
	bed.Equal(t, "the workflow passes in a pull request, on drift, and after up", []bool{passed, passedAtNight, passedAfterUp}, []bool{true, false, true})
}

func TestALongPlanFitsAComment(t *testing.T) {
	u := newUser(t)
	u.Write("stage.yaml", strings.Replace(small, "web: {count: 2}", "web-with-a-name-that-is-as-long-as-they-come: {count: 1000}", 1))
	text := u.run(0, "plan -o markdown").Stdout
	bed.Mentions(t, text, "lines are left out", "1002 to create", "up --expect")
	bed.Equal(t, "within GitHub's limit", len(text) < 65536, true)
}

func TestTheManualsClusterComesUp(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, manual(t, "yaml")[0]+blocksOf(t, "stage-cluster.md", "yaml")[0])
	o.Write("shop/shop.yaml", shop)
	o.run(0, "up --yes --create-token-secret")
	o.run(0, strings.TrimPrefix(blocksOf(t, "stage-cluster.md", "sh")[0], "hstage "))
}

func TestStagesThatShareAClusterLeaveEachOtherAlone(t *testing.T) {
	o := newWholeStage(t)
	o.edit("context: ${stage}", "context: dev", "    labels:", "    cluster: dev\n    labels:", "network: main,", "network: dev-main,")
	o.run(0, "up --yes --create-token-secret")
	o.cloud.Add(sim.Server{Name: "dev-small-1", Labels: map[string]string{"hcloud/node-group": "dev-small"}, Networks: []sim.Attachment{{Network: "dev-main"}}, Created: longAgo})
	must(o.Typed.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dev-small-1"}}, create))
	o.Write("shop/shop.yaml", strings.Replace(shop, "red", "green", 1))
	bed.Mentions(t, o.run(1, "up --yes --stage other").Stderr, "the cluster's autoscaler belongs to stage dev", "ConfigMap default/flags would be changed, but it stays in the ApplySet default/dev; --adopt")
	o.run(0, "down --detailed-exitcode --stage other")

	bed.Must(t, o.Typed.CoreV1().ConfigMaps("kube-system").Delete(t.Context(), "cluster-autoscaler-stage", metav1.DeleteOptions{}))
	bed.Mentions(t, o.run(1, "plan").Stderr, "an autoscaler that no stage has installed; `up --adopt`")
}

func TestMarkdownShowsAnEarlyFailureToo(t *testing.T) {
	bed.Mentions(t, newUser(t).run(1, "plan --stage prdo -o markdown").Stdout, "### Stage `prdo`", "- error:")
}

func TestAClaimThatLeavesTheFileStaysAndIsDrift(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, "{stage: dev, kubernetes: {context: dev, manifests: shop.yaml}}")
	o.Write("shop.yaml", shop+"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	o.run(0, "up --yes")
	o.Write("shop.yaml", strings.Replace(shop, "red", "green", 1))
	bed.Mentions(t, o.run(0, "up --yes").Stdout, "skipped PersistentVolumeClaim default/data", "--allow-data-loss")
	o.run(2, "plan --detailed-exitcode")
	bed.Mentions(t, o.run(0, "down --yes").Stdout, "deleted ConfigMap default/flags", "skipped PersistentVolumeClaim default/data")
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss").Stdout, "deleted PersistentVolumeClaim default/data", "deleted Secret default/dev")
}
