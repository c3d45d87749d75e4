package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

var stageRemedies = map[converge.Remedy]string{
	stage.Adopt:         "--adopt takes it over",
	stage.AllowDataLoss: "--allow-data-loss allows that",
	stage.AllowStop:     "--allow-stop",
	stage.AllowDelete:   "--allow-delete",
	stage.SkipDraining:  "drain them yourself, and give --no-drain",
}

func runStage(command *cobra.Command, s *streams, flags *stageFlags) error {
	ctx := command.Context()
	if err := flags.check(command); err != nil {
		return err
	}
	f, err := console.Await(ctx, func() (*file.File, error) { return flags.load(command) })
	if err != nil {
		return err
	}
	opts := hetzner.Options{Context: flags.hcloudContext, UseActiveContext: command.Name() == "plan"}
	client, err := console.Await(ctx, func() (*hetzner.Client, error) { return stage.Connect(f, flags.Options, opts) })
	if err != nil {
		return err
	}
	defer client.Close()

	progress := &stageProgress{progress: newProgress(s.stderr)}
	flags.Remedies, flags.Progress = stageRemedies, progress.show
	plan, err := stage.Make(ctx, client, f, flags.Options)
	progress.clear()
	out := stageOutput{streams: s, format: flags.output}
	if out.printWarnings(plan.Warnings); err != nil || bool(flags.dryRun) {
		return out.finish(plan.Report, err, flags.detailedExitCode, out.planText(plan.Report, command.Name() == "plan"))
	}
	if plan.Changed && flags.output == "" {
		fmt.Fprint(s.stdout, out.planText(plan.Report, false))
	}
	if err := flags.agree(ctx, out, plan); err != nil {
		return out.finish(plan.Refused(), err, false, "")
	}
	if flags.expect != "" && flags.expect != plan.Plan { // it has nothing to do, but might tidy our labels
		return out.finish(plan.Report, nil, flags.detailedExitCode, out.runText(plan.Report, 0))
	}
	start := time.Now()
	progress.total = len(plan.Names(func(r stage.Row) bool { return len(r.Changes) > 0 }))
	report, err := plan.Execute(ctx)
	progress.clear()
	out.printWarnings(slices.DeleteFunc(slices.Clone(report.Warnings), func(w string) bool { return slices.Contains(plan.Warnings, w) }))
	if plan.Changed && flags.output == "" {
		fmt.Fprintln(s.stdout)
	}
	return out.finish(report, err, flags.detailedExitCode, out.runText(report, time.Since(start)))
}

func (f *stageFlags) check(command *cobra.Command) error {
	// An empty variable must not fall back to another stage, project or plan.
	for _, name := range []string{"filename", "stage", "hcloud-context", "expect", "only", "target"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[] ") == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	switch {
	case !slices.Contains([]string{"", "json", "markdown"}, f.output):
		return fmt.Errorf("unknown output format %q; -o takes json or markdown", f.output)
	case !slices.Contains([]string{"", "cloud", "cluster"}, f.only):
		return fmt.Errorf("--only takes cloud or cluster, not %q", f.only)
	case f.Timeout <= 0:
		return errors.New("--timeout must be above zero, such as 90s or 5m")
	}
	return nil
}

func (f *stageFlags) load(command *cobra.Command) (*file.File, error) {
	loaded, err := file.Load(f.file, f.stage)
	switch missing := errors.Is(err, fs.ErrNotExist) && !command.Flags().Changed("filename"); {
	case missing && f.Down && f.stage != "":
		return file.Named(f.stage)
	case missing:
		return nil, fmt.Errorf("%w; name a stage file with -f", err)
	case err != nil:
		return nil, err
	case f.only == "cluster" && !loaded.HasCluster():
		return nil, fmt.Errorf("%s has no kubernetes key, so --only cluster leaves nothing to do", f.file)
	case loaded.HasCluster() && f.only != "cloud" && !f.Down:
		loaded.Errorf("kubernetes", "this release runs only the cloud part of a stage; give --only cloud")
	}
	return loaded, nil
}

// agree returns nil once the user has consented to the plan, by flags or on a terminal.
func (f *stageFlags) agree(ctx context.Context, out stageOutput, plan *stage.Plan) error {
	if !plan.Changed {
		return nil
	}
	if f.expect != "" && f.expect != plan.Plan {
		return fmt.Errorf("the plan is now %s, not %s, so nothing was changed; the file, the flags or the project differ", plan.Plan, f.expect)
	}
	if err := plan.CheckDraining(f.consent); err != nil {
		return errors.New(converge.Explain(err, stageRemedies))
	}
	missing := plan.Missing(f.consent, stageRemedies)
	if !f.yes {
		missing = append([]string{"--yes"}, missing...)
	}
	switch {
	case missing == nil || f.expect != "":
		return nil
	case !console.IsTerminal(out.stdin):
		return fmt.Errorf("there is no terminal to ask on, so nothing was changed; the plan needs %s", strings.Join(missing, ", and "))
	case f.output != "":
		fmt.Fprint(out.stderr, stageOutput{streams: &streams{stdout: out.stderr}}.planText(plan.Report, false))
	}
	if !out.ask(ctx, question(plan.Report)) {
		return errors.New("not confirmed; nothing was changed")
	}
	return plan.Confirm(ctx)
}

func question(plan stage.Report) string {
	var parts []string
	stopped, deleted := plan.Names(stage.Row.Stops), plan.Names(stage.Row.Deletes)
	if interrupted := plan.Names(func(r stage.Row) bool { return r.Disrupts() && !r.Stops() }); interrupted != nil {
		parts = append(parts, "interrupts "+resource.List(interrupted))
	}
	if deleted == nil {
		deleted = []string{"nothing"}
	}
	parts = append(parts, "deletes "+strings.Join(deleted, ", "))
	return console.Line(fmt.Sprintf("In stage %s this stops %s, and %s. Go ahead?", plan.Stage, countOf(len(stopped), "server"), strings.Join(parts, ", and ")))
}
