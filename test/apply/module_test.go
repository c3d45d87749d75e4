package apply_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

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
		`{}`:                                  "missing required arguments: file",
		`{"file": "a", "definition": "b"}`:    "parameters are mutually exclusive: file|definition",
		`{"file": "missing.yaml"}`:            "missing.yaml: ",
		`{"definition": []}`:                  "no objects in definition",
		`{"definition": ["", {"kind": "A"}]}`: "definition[1]: the A has no apiVersion",
		`{"file": "a", "strategy": "x"}`:      "value of strategy must be one of",
		`{"file": "a", "timeout": "soon"}`:    "timeout must be seconds or a duration",
		`{"file": "a", "prune": "yes"}`:       "prune: true and applyset go together",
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
