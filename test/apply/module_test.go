package apply_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/test/bed"
)

func TestKubeSetupUnderAnsible(t *testing.T) {
	u := newUser(t)
	u.shell.Link("library/kube_setup", bed.Binary(t, "kubectl-hstage"))
	u.shell.Link("a config", u.cluster.Kubeconfig)
	u.shell.Env = append(u.shell.Env, "KUBECONFIG="+u.proxy.Kubeconfig) // which kubectl_opts must override
	u.shell.Write("shop/a.yaml", u.expand(docs(withMetadata(configMap("c", "a: b"), "namespace: $NS"), object("v1", "ServiceAccount", "robot", ""))))
	u.shell.Write("shop/b.yaml", secret("s", "password: marker-value"))
	u.shell.Write("mixed.yaml", docs(deployment("image: web", "replicas: -1"), configMap("fine", "")))
	playbook, err := os.ReadFile("testdata/kube_setup.yml")
	if err != nil {
		t.Fatal(err)
	}
	out := u.shell.MustRun("ansible-playbook", u.shell.Write("play.yml", string(playbook)), "--diff", "-v", "-e", "ns="+u.ns)
	if stray := u.proxy.Take(); len(stray) > 0 {
		t.Errorf("kubectl_opts was ignored for %v", stray)
	}
	u.contains(out.Stdout, "+  password: '***'", "+  k: two", "failed=0")
	u.lacks(out.Stdout+out.Stderr, "marker-value", encode("marker-value"), "WARNING")
	u.has("cm", "{.items[*].metadata.name}", "fine kube-root-ca.crt second")
}

func TestKubeSetupNamesABadArgument(t *testing.T) {
	u := newUser(t)
	u.given(job("image: v1", ""))
	for args, want := range map[string]string{
		`{}`:                               "missing required arguments: file",
		`{"file": "a", "definition": "b"}`: "parameters are mutually exclusive: file|definition",
		`{"file": "missing.yaml"}`:         "missing.yaml: ",
		`{"file": [{"kind": "A"}]}`:        "file must be a path or a URL, or a list of these",
		`{"template": "a.j2"}`:             "template is rendered by the collection",
		`{"file": "a", "kubeconfig": {"token": "marker"}}`:             "kubeconfig must be the path of a kubeconfig, not its content",
		`{"file": "a", "context": "a", "kubectl_opts": "--context=b"}`: `context is "a", but kubectl_opts says "b"`,
		`{"definition": []}`:                                                 "no objects in definition",
		`{"definition": ["", {"kind": "A"}]}`:                                "definition[1]: the A has no apiVersion",
		`{"file": "a", "strategy": "x"}`:                                     "value of strategy must be one of",
		`{"file": "a", "timeout": "soon"}`:                                   "timeout must be seconds or a duration",
		`{"file": "a", "prune": "yes"}`:                                      "prune: true and applyset go together",
		`{"file": "a", "kubectl_opts": "--token=marker; touch made"}`:        "a word that is no flag",
		`{"file": "a", "kubectl_opts": "--force"}`:                           "connection flags only, such as --context=live: unknown flag: --force",
		`{"file": "a", "kubectl_opts": "-n a", "namespace": "b"}`:            `namespace is "b", but kubectl_opts says "a"`,
		`{"namespace": "$NS", "definition": "` + job("image: v2", "") + `"}`: "spec.template is immutable; strategy: create_or_force_replace would recreate it",
	} {
		out := u.shell.Run(bed.Binary(t, "kubectl-hstage"), u.shell.Write("args", u.expand(args)))
		var result struct {
			Failed bool
			Msg    string
		}
		if err := json.Unmarshal([]byte(out.Stdout), &result); err != nil || !result.Failed || !strings.Contains(result.Msg, want) || strings.Contains(out.Stdout, "marker") {
			t.Errorf("%s: got %s, want a failure with %q", args, out.Stdout, want)
		}
	}
}

type taskResult struct {
	Changed, Failed bool
	Msg             string
	Warnings        []string
	Diff            any
}

// kubeSetup runs the module as Ansible does, on a definition.
func (u *user) kubeSetup(definition string, args map[string]any) (result taskResult) {
	u.t.Helper()
	all := map[string]any{"definition": u.expand(definition), "namespace": u.ns}
	maps.Copy(all, args)
	text, err := json.Marshal(all)
	bed.Must(u.t, err)
	out := u.shell.Run(bed.Binary(u.t, "kubectl-hstage"), u.shell.Write("args", string(text)))
	bed.Must(u.t, json.Unmarshal([]byte(out.Stdout), &result))
	return result
}

func TestKubeSetupFailsWhereOnlyItsTableLeavesADifference(t *testing.T) {
	const allowAll, auto = "podSelector: {}, ingress: [{}]", "strategy: auto"
	for name, c := range map[string]struct {
		made   []string
		remedy string
		args   map[string]any
	}{
		"by kubectl apply":  {[]string{"apply"}, auto, map[string]any{"strategy": "auto"}},
		"by an earlier run": {[]string{"apply", "--server-side", "--field-manager=hstage"}, auto, map[string]any{"strategy": "auto"}},
		"by kubectl create": {[]string{"create"}, auto + " with take_over_from: [kubectl-create]", map[string]any{"strategy": "auto", "take_over_from": []string{"kubectl-create"}}},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			policy := func(spec string) string {
				return object("networking.k8s.io/v1", "NetworkPolicy", "p", "spec: {"+spec+"}")
			}
			u.kubectlWith(policy(allowAll), c.made...)
			bed.Equal(t, "the same policy", u.kubeSetup(policy(allowAll), nil), taskResult{})

			denyAll := policy("podSelector: {}")
			result := u.kubeSetup(denyAll, nil)
			bed.Equal(t, "failed", result.Failed, true)
			u.contains(result.Msg, c.remedy+" would update it", "the annotation hstage/strategy: create_or_nothing leaves it on purpose")
			bed.Equal(t, "with the remedy", u.kubeSetup(denyAll, c.args), taskResult{Changed: true})
			u.has("netpol/p", "{.spec.ingress}", "")
		})
	}
}

func TestKubeSetupWarnsOfWhatItSkips(t *testing.T) {
	u := newUser(t)
	manifests := func(value string) string {
		return docs(withMetadata(configMap("c", "v: "+value), "annotations: {hstage/strategy: create_or_nothing}"),
			withMetadata(object("v1", "Event", "e", "involvedObject: {namespace: $NS}, reason: "+value), "namespace: $NS"))
	}
	u.given(manifests("a"))
	const reason = " was skipped: differs from the manifest, and create_or_nothing leaves it."
	bed.Equal(t, "the result", u.kubeSetup(manifests("b"), nil), taskResult{Warnings: []string{"ConfigMap " + u.ns + "/c" + reason, "Event " + u.ns + "/e" + reason}})
}

func TestKubeSetupHasAnOptionForEachFlag(t *testing.T) {
	u := newUser(t)
	with := func(definition, options string) taskResult {
		args := map[string]any{"strategy": "auto"}
		bed.Must(t, yaml.Unmarshal([]byte("{"+options+"}"), &args))
		return u.kubeSetup(definition, args)
	}
	const set = "prune: true, applyset: shop, "
	with(docs(readers("a: x", "marker"), helmHook(preHook, task("migrate", "slow"))), set+"no_hooks: true")
	u.has("jobs", "{.items[*].metadata.name}", "")
	u.contains(with(readers("a: z", "marker"), set+"rollback_on_failure: true, wait_timeout: 0.1").Msg, "the run was rolled back")
	with(readers("a: z", "marker"), set+"restart_on_config: true")
	bed.Equal(t, "whether the Deployment has restarted", u.get("deploy/web", restartedFor) != "", true)
	u.kubectl("label", "cm/flags", "by=hand")
	u.contains(fmt.Sprint(with(readers("a: z", "marker"), "hand_edits: true, _ansible_diff: true").Diff), "by: hand")
	u.contains(with(readers("a: z", "marker"), set+"selector: a=b").Msg, "do not go with applyset")

	chosen := withMetadata(object("v1", "ConfigMap", "chosen", "dta: {}, data: {a: b}"), "labels: {a: b}")
	u.contains(with(chosen, "validate: {fail_on_error: true}").Msg, "unknown field dta")
	result := with(docs(chosen, configMap("other", "")), "label_selectors: [a=b], field_manager: ci, validate: warn, apply: true")
	u.contains(fmt.Sprint(result.Warnings), `unknown field "dta"`)
	u.has("cm/chosen", "{.metadata.managedFields[*].manager}", "ci")
	u.contains(with(configMap("chosen", "a: c"), "force_conflicts: false").Msg, "conflict over data.a with ci; overwrite: true lets the manifest win")
	u.contains(with(configMap("other", ""), "state: absent, ignore_not_found: false").Msg, "it does not exist")

	u.pod("app=web")
	bed.Equal(t, "deleting the set", with("", "state: absent, applyset: shop, definition: null, cascade: orphan, grace_period: 5").Failed, false)
	u.await("deploy", "{.items[*].metadata.name}", "")
	u.contains(u.get("rs", "{.items[*].metadata.name}"), "web-")
}
