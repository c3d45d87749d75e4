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
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/remedy"
	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
	"github.com/hstage/hstage/pkg/kube/internal/strategy"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

var stageRemedies = map[converge.Remedy]string{
	stage.Adopt:         "--adopt takes it over",
	stage.AllowDataLoss: "--allow-data-loss allows that",
	stage.AllowStop:     "--allow-stop",
	stage.AllowDelete:   "--allow-delete",
}

func runStage(command *cobra.Command, s *streams, flags *stageFlags) error {
	ctx := command.Context()
	if err := flags.check(command); err != nil {
		return err
	}
	if flags.expired {
		return downExpired(command, s, flags)
	}
	f, err := console.Await(ctx, func() (*file.File, error) { return flags.load(command) })
	out := stageOutput{streams: s, format: flags.output}
	if err != nil {
		return out.finish(stageplan.Report{Report: stage.NewReport(flags.stage)}, err, false, "")
	}
	return runOnFile(command, out, *flags, f)
}

func runOnFile(command *cobra.Command, out stageOutput, flags stageFlags, f *file.File) error {
	ctx, s := command.Context(), out.streams
	progress := &stageProgress{progress: newProgress(s.stderr)}
	if err := flags.prepare(command, f, progress); err != nil {
		return out.finish(stageplan.Report{Report: stage.NewReport(f.Stage)}, err, false, "")
	}
	if flags.Hetzner != nil {
		defer flags.Hetzner.Close()
	}
	plan, err := stageplan.Make(ctx, f, flags.Options)
	progress.clear()
	if out.printWarnings(plan.Warnings); err != nil || bool(flags.dryRun) {
		return out.finish(plan.Report, err, flags.detailedExitCode, out.planText(plan.Report, command.Name() == "plan"))
	}
	if plan.Changed && flags.output == "" {
		fmt.Fprint(s.stdout, out.planText(plan.Report, false))
	}
	agreed, err := flags.agree(ctx, out, plan)
	if err != nil {
		return out.finish(plan.Refused(), err, false, "")
	}
	if flags.expect != "" && flags.expect != plan.Plan { // it has nothing to do, but might tidy our labels
		return out.finish(plan.Report, nil, flags.detailedExitCode, out.runText(plan.Report, 0))
	}
	start := time.Now()
	progress.total = len(plan.Names(func(r stage.Row) bool { return len(r.Changes) > 0 }))
	report, err := agreed.Execute(ctx)
	progress.clear()
	out.printWarnings(slices.DeleteFunc(slices.Clone(report.Warnings), func(w string) bool { return slices.Contains(plan.Warnings, w) }))
	if plan.Changed && flags.output == "" {
		fmt.Fprintln(s.stdout)
	}
	return out.finish(report, err, flags.detailedExitCode, out.runText(report, time.Since(start)))
}

// prepare completes the options, with the ways to the file's project and cluster.
func (f *stageFlags) prepare(command *cobra.Command, loaded *file.File, progress *stageProgress) (err error) {
	f.allow.Adopt = f.Adopt
	f.Remedies, f.Spelling, f.Allow, f.Connect = stageRemedies, asStageFlag, f.allow.Allow, f.cluster.connect
	f.Progress, f.ObjectProgress, f.ObjectTimeout = progress.show, progress.progress.show, apply.DefaultTimeout
	if command.Flags().Changed("timeout") {
		f.ObjectTimeout = f.Timeout
	}
	if loaded.HasCluster() {
		if *f.cluster.flags.Namespace != "" {
			return errors.New("-n does not apply to a stage; set kubernetes.namespace in its file")
		}
		if err := f.cluster.choose(loaded.Kubernetes.Context); err != nil {
			return err
		}
	}
	project := hetzner.Options{Context: f.hcloudContext, UseActiveContext: command.Name() == "plan"}
	f.Hetzner, err = console.Await(command.Context(), func() (*hetzner.Client, error) { return stage.Connect(loaded, f.Options.Options, project) })
	if onlyManifests := loaded.HasCluster() && !loaded.HasAutoscaler() && f.Replace == nil && (!loaded.HasResources() || f.Only == stageplan.Cluster && loaded.TTL == 0); onlyManifests && errors.Is(err, hetzner.ErrNoToken) {
		return nil
	}
	return err
}

// asStageFlag words the remedies for objects that a stage has.
func asStageFlag(setting remedy.Setting) string {
	return map[remedy.Option]string{
		remedy.Adopt: "--adopt", remedy.AllowDataLoss: "--allow-data-loss", remedy.Recursive: "{path: FOLDER, recursive: true}",
		remedy.Strategy: "the annotation " + strategy.Annotation + ": " + setting.Value,
	}[setting.Option]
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
	case !slices.Contains([]stageplan.Part{"", stageplan.Cloud, stageplan.Cluster}, f.Only):
		return fmt.Errorf("--only takes cloud or cluster, not %q", f.Only)
	case f.Only == stageplan.Cluster && f.Targets != nil:
		return errors.New("--target takes keys of the cloud part, which --only cluster leaves out")
	case f.Timeout <= 0:
		return errors.New("--timeout must be above zero, such as 90s or 5m")
	}
	return nil
}

func (f *stageFlags) load(command *cobra.Command) (*file.File, error) {
	loaded, err := file.Load(f.file, f.stage, f.vars...)
	switch missing := errors.Is(err, fs.ErrNotExist) && !command.Flags().Changed("filename"); {
	case missing && f.Down && f.stage != "" && f.Only != stageplan.Cluster:
		return file.Named(f.stage)
	case missing:
		return nil, fmt.Errorf("%w; name a stage file with -f", err)
	case err != nil:
		return nil, err
	case f.Only == stageplan.Cluster && !loaded.HasCluster():
		return nil, fmt.Errorf("%s has no kubernetes key, so --only cluster leaves nothing to do", f.file)
	}
	return loaded, nil
}

// agree returns the plan to run once the user has consented, by flags or on a terminal.
func (f *stageFlags) agree(ctx context.Context, out stageOutput, plan *stageplan.Plan) (*stageplan.Plan, error) {
	missing := plan.Missing(f.consent, stageRemedies, plan.DeletedObjects()...)
	if !f.yes {
		missing = append([]string{"--yes"}, missing...)
	}
	switch {
	case plan.NoCluster != "" && !f.Down && f.Only != stageplan.Cloud && f.Targets == nil:
		return nil, errors.New("nothing was changed: " + plan.NoCluster)
	case !plan.Changed:
		return plan, nil
	case f.expect != "" && f.expect != plan.Plan:
		return nil, fmt.Errorf("the plan is now %s, not %s, so nothing was changed; the file, the flags or the project differ", plan.Plan, f.expect)
	case missing == nil || f.expect != "":
		return plan, nil
	case !console.IsTerminal(out.stdin):
		return nil, fmt.Errorf("there is no terminal to ask on, so nothing was changed; the plan needs %s", strings.Join(missing, ", and "))
	case f.output != "":
		fmt.Fprint(out.stderr, stageOutput{streams: &streams{stdout: out.stderr}}.planText(plan.Report, false))
	}
	if !out.ask(ctx, question(plan.Report)) {
		return nil, errors.New("not confirmed; nothing was changed")
	}
	return plan.Confirm(ctx)
}

func question(plan stageplan.Report) string {
	if plan.Replaces != nil {
		return console.Line(fmt.Sprintf("In stage %s this makes %s anew, and all on their own disks is lost. Go ahead?", plan.Stage, strings.Join(plan.Replaces, ", ")))
	}
	var parts []string
	stopped, deleted := plan.Names(stage.Row.Stops), plan.Deleted()
	if interrupted := plan.Names(func(r stage.Row) bool { return r.Disrupts() && !r.Stops() }); interrupted != nil {
		parts = append(parts, "interrupts "+resource.List(interrupted))
	}
	if deleted == nil {
		deleted = []string{"nothing"}
	}
	parts = append(parts, "deletes "+strings.Join(deleted, ", "))
	return console.Line(fmt.Sprintf("In stage %s this stops %s, and %s. Go ahead?", plan.Stage, countOf(len(stopped), "server"), strings.Join(parts, ", and ")))
}
