package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

func runWithoutCluster(t *testing.T, args string) bed.Output {
	t.Helper()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var stdout, stderr strings.Builder
	stdin := strings.NewReader("{apiVersion: v1, kind: Secret, metadata: {name: s}}")
	code := Run(t.Context(), strings.Fields("kubectl-hstage "+args), stdin, &stdout, &stderr)
	return bed.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: code}
}

func TestAMistakeIsOneLineOnStderr(t *testing.T) {
	for args, want := range map[string]string{
		"aply":                                 `unknown command "aply"; did you mean apply?`,
		"apply --dryrun":                       "unknown flag: --dryrun; did you mean --dry-run?",
		"apply -token=secret":                  "unknown shorthand flag: 't' in -t; see kubectl hstage apply --help",
		"apply ---token=secret":                "bad flag syntax: a flag starts with two hyphens and its name; see kubectl hstage apply --help",
		"apply -Z":                             "unknown shorthand flag: 'Z' in -Z; see kubectl hstage apply --help",
		"apply":                                "no input; give -f PATH or -k DIR",
		"apply -f a.yaml b.yaml":               `unexpected argument "b.yaml"; each file needs its own -f`,
		"apply -f - --strategy classix":        `unknown strategy "classix"; did you mean classic?`,
		"apply -f - --strategy-for Job":        `--strategy-for takes KIND=STRATEGY, such as Job=create_or_nothing, not "Job"`,
		"diff -f - --strategy-for Job=classic": `--strategy-for Job: unknown strategy "classic"; use one of create_or_apply, create_or_replace, create_or_force_replace, create_or_nothing`,
		"apply -f - --prune":                   "--prune and --applyset NAME go together",
		"apply -f - --adopt":                   "--adopt needs --prune and --applyset NAME",
		"autoscaler status --hcloud-context=":  "--hcloud-context is empty; name a context, or leave the flag out",
		"delete -f - -o yaml":                  `unknown output format "yaml"; -o takes json or name`,
		"apply -f - --timeout 0s":              "--timeout must be above zero, such as 90s or 5m",
		"apply -f -":                           "no cluster is configured; set KUBECONFIG, or give --kubeconfig",
		"apply -f - --context none":            `kubeconfig: context "none" does not exist`,
	} {
		if got, want := runWithoutCluster(t, args), (bed.Output{Stderr: "error: " + want + "\n", Code: 1}); got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", args, got, want)
		}
	}
}

func TestJSONIsPrintedOnAnyFailure(t *testing.T) {
	for _, args := range []string{"apply --bad -o json", "apply -ojson --prune", "delete --output=json -f -"} {
		out := runWithoutCluster(t, args)
		var got document
		if err := json.Unmarshal([]byte(out.Stdout), &got); err != nil || out.Code != 1 || got.Objects == nil || "error: "+got.Error+"\n" != out.Stderr {
			t.Errorf("%s: %+v (%v)", args, out, err)
		}
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, command := range []string{"", "apply", "diff", "delete", "strategies", "autoscaler"} {
		if out := runWithoutCluster(t, command+" --help"); out.Code != 0 || !strings.Contains(out.Stdout, "Examples:\n") || !strings.Contains(out.Stdout, "  kubectl hstage "+command) {
			t.Errorf("%s --help: %+v", command, out)
		}
	}
}

func TestAURLsCredentialsAreNotEchoed(t *testing.T) {
	for _, command := range []string{"", "apply ", "apply -o json ", "strategies ", "autoscaler check ", "autoscaler check -o json -f ", "apply --timeout "} {
		out := runWithoutCluster(t, command+"https://bob:marker@127.0.0.1:1/a.yaml?t=marker")
		bed.Mentions(t, out.Stdout+out.Stderr, "https://***@127.0.0.1:1/a.yaml?***")
		bed.Omits(t, out.Stdout+out.Stderr, "marker")
	}
}

func TestJSONEscapesControlCharacters(t *testing.T) {
	var stdout strings.Builder
	bed.Must(t, (&streams{stdout: &stdout}).printJSON("é\x1b\x7f\u009b\u202e"))
	bed.Equal(t, "the output", stdout.String(), `"é\u001b\u007f\u009b\u202e"`+"\n")
}
