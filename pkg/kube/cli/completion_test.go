package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/kube/cli"
	"github.com/hstage/hstage/test/bed"
)

// test/install has the cases that need kubectl and a cluster.
func TestCompletion(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KUBECONFIG", bed.WriteFile(t, dir, "kubeconfig", `
clusters: [{name: fsn, cluster: {server: "http://127.0.0.1:1"}}]
users: [{name: admin}]
contexts: [{name: live, context: {cluster: fsn}}, {name: dev}, {name: "l\e[2J"}]
`))
	other := bed.WriteFile(t, dir, "other", "contexts: [{name: elsewhere}]")
	const words, stem = cobra.ShellCompDirectiveNoFileComp, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace

	for _, c := range []struct {
		line, want string
		directive  cobra.ShellCompDirective
	}{
		{"d", "delete diff down", words},
		{"autoscaler ch", "check", words},
		{"strategies ", "", words},
		{"apply --strateg", "--strategy --strategy-for", words},
		{"apply --strategy c", "classic create_or_apply create_or_replace create_or_force_replace create_or_nothing", words},
		{"diff --strategy=d", "default", words},
		{"apply --strategy-for Stat", "StatefulSet=", stem},
		{"apply --strategy-for stat", "statefulset=", stem},
		{"apply --strategy-for Job=create_or_n", "Job=create_or_nothing", words},
		{"apply --strategy-for Job=create_or_nothing,Sec", "Job=create_or_nothing,Secret=", stem},
		{"apply -f ", "yaml yml json", cobra.ShellCompDirectiveFilterFileExt},
		{"apply -k ", "", cobra.ShellCompDirectiveFilterDirs},
		{"autoscaler check -o ", "json", words},
		{"apply --context ", "dev live", words},
		{"autoscaler apply --context l", "live", words},
		{"apply --kubeconfig " + other + " --context ", "elsewhere", words},
		{"apply --kubeconfig " + dir + " --context ", "", words},
		{"delete --cluster ", "fsn", words},
		{"delete --user ", "admin", words},
		{"apply -n ", "", words},
	} {
		var stdout, stderr strings.Builder
		args := append([]string{"/usr/bin/kubectl_complete-hstage"}, strings.Split(c.line, " ")...)
		code := cli.Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
		var got []string
		for line := range strings.Lines(stdout.String()) {
			word, _, _ := strings.Cut(strings.TrimSpace(line), "\t")
			got = append(got, word)
		}
		if got, want := strings.Join(got, " "), strings.TrimSpace(fmt.Sprintf("%s :%d", c.want, c.directive)); got != want || code != 0 {
			t.Errorf("%q completes to %q with exit code %d, want %q", c.line, got, code, want)
		}
	}
}
