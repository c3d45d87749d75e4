//go:build unix

package stage_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hstage/hstage/test/bed"
)

// workflow runs the scripts of a job in examples/workflows, as GitHub would for an event. values fill its
// expressions. It returns what the job gave gh as a comment.
func (u user) workflow(name, job, event string, values map[string]string) (comment string, passed bool) {
	u.t.Helper()
	var file struct {
		Env  map[string]string
		Jobs map[string]struct {
			Env   map[string]string
			Steps []struct {
				ID, If, Run string
				Env         map[string]string
			}
		}
	}
	bed.Must(u.t, yaml.Unmarshal(must(os.ReadFile(bed.Repo(u.t, "examples", "workflows", name))), &file))
	temp, values := u.t.TempDir(), maps.Clone(values)
	bed.Must(u.t, os.Chmod(bed.WriteFile(u.t, temp, "gh", "#!/bin/sh\nfor last; do :; done\ncp \"$last\" \"$RUNNER_TEMP/comment\"\n"), 0o755))
	passed = len(file.Jobs[job].Steps) > 0
	for _, step := range file.Jobs[job].Steps {
		if step.Run == "" || !passed || step.If != "" && step.If != "github.event_name == '"+event+"'" {
			continue
		}
		shell := *u.Shell
		shell.Env = slices.DeleteFunc(slices.Clone(u.Env), func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
		shell.Env = append(shell.Env, "KUBECONFIG=/nonexistent", "RUNNER_TEMP="+temp, "GITHUB_EVENT_NAME="+event,
			"GITHUB_OUTPUT="+temp+"/output", "GITHUB_STEP_SUMMARY="+temp+"/summary", "PATH="+temp+":"+filepath.Dir(u.hstage)+":"+os.Getenv("PATH"))
		for _, env := range []map[string]string{file.Env, file.Jobs[job].Env, step.Env} {
			for key, text := range env {
				shell.Env = append(shell.Env, key+"="+expression.ReplaceAllStringFunc(text, func(e string) string { return values[strings.Trim(e, "${} ")] }))
			}
		}
		out := shell.Run("bash", "-ec", step.Run)
		if passed = out.Code == 0; !passed {
			u.t.Logf("%s\n%s%s", step.Run, out.Stdout, out.Stderr)
		}
		outputs, _ := os.ReadFile(temp + "/output")
		for line := range strings.Lines(string(outputs)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values["steps."+step.ID+".outputs."+key] = value
		}
	}
	text, _ := os.ReadFile(temp + "/comment")
	return string(text), passed
}

var expression = regexp.MustCompile(`\$\{\{.*?\}\}`)
