package module

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
)

//go:embed stage_examples.yml
var stageExamples string

var stageModule = ansible.Module{
	Name:    "stage",
	Summary: "Make a Hetzner Cloud project match a stage file",
	Description: []string{
		"Runs the cloud part of a stage file, as `hstage up` and `hstage down` do. All that can be known beforehand is checked before the first write.",
		"It cannot drain a Node, so for a file with a `kubernetes` key it refuses to stop or delete a server.",
		"Supports check mode and diff, from an empty project too. An interrupted run is finished by running it again.",
	},
	Examples: stageExamples,
	Spec: ansible.Spec{
		MutuallyExclusive: [][]string{{"file", "definition"}},
		Options: slices.Concat([]ansible.Option{
			{Name: "file", Type: ansible.Path, Doc: "The stage file. It is looked for where `copy` looks."},
			{Name: "definition", Type: ansible.Raw, Doc: "In place of `file`: its keys, or its text. Paths in it start at the playbook's folder."},
			{Name: "stage", Type: ansible.Str, Doc: "The stage's name; by default the file's own. With `state: absent` it is enough by itself."},
			{Name: "vars", Type: ansible.Dict, Doc: "Values for the file's variables."},
			{Name: "state", Type: ansible.Str, Default: "present", Choices: []string{"present", "absent"}, Doc: "`absent` deletes the stage."},
			{Name: "adopt", Type: ansible.Bool, Default: false, Doc: "Take over what has a wanted name and belongs to no stage file."},
			{Name: "allow_stop", Type: ansible.Bool, Default: false, Doc: "Allow stopping servers, and taking them off networks and volumes."},
			{Name: "allow_delete", Type: ansible.Bool, Default: false, Doc: "Allow deleting what the file no longer has."},
			{Name: "allow_data_loss", Type: ansible.Bool, Default: false, Doc: "Also delete volumes, declared IPs and backups, which are otherwise skipped."},
			{Name: "timeout", Type: ansible.Int, Default: 3600, Doc: "Seconds for the work on one resource."},
		}, projectOptions),
	},
	Returns: []ansible.Return{
		{Name: "stage", Type: ansible.Str, Returned: "once the file is read", Doc: "The stage's name."},
		{Name: "plan", Type: ansible.Str, Returned: "once the file is read", Doc: "The plan's id; empty if it has problems."},
		{Name: "objects", Type: ansible.List, Elements: ansible.Dict, Returned: "once the file is read", Doc: "Always empty: the module leaves the cluster alone."},
		{Name: "cost", Type: ansible.Dict, Returned: "once the file is read",
			Doc: "The `currency`, and what the stage costs a month `before` and `after`, without VAT: text with two decimals, or `unknown`."},
		{Name: "resources", Type: ansible.List, Elements: ansible.Dict, Returned: "once the file is read", Doc: "One for each resource.", Contains: []ansible.Return{
			{Name: "kind", Type: ansible.Str, Doc: "Such as `server` or `load_balancer`."},
			{Name: "name", Type: ansible.Str, Doc: "The name."},
			{Name: "action", Type: ansible.Str, Doc: "`created`, `updated`, `deleted`, `unchanged`, `skipped` or `failed`."},
			{Name: "changes", Type: ansible.List, Elements: ansible.Str, Doc: "What was done, in order. In check mode, what would be."},
			{Name: "message", Type: ansible.Str, Doc: "Why it was skipped, or failed."},
			{Name: "id", Type: ansible.Int, Doc: "The id, if it exists. The keys below are there only where they apply."},
			{Name: "ipv4_address", Type: ansible.Str, Doc: "The public IPv4 address."},
			{Name: "ipv6", Type: ansible.Str, Doc: "The public /64 network, or a load balancer's address."},
			{Name: "private_ips", Type: ansible.List, Elements: ansible.Str, Doc: "The address in each private network."},
			{Name: "linux_device", Type: ansible.Str, Doc: "A volume's device."},
		}},
	},
}

var stageRemedies = map[converge.Remedy]string{
	stage.Adopt:         "adopt: true takes it over",
	stage.AllowDataLoss: "allow_data_loss: true allows that",
	stage.AllowStop:     "allow_stop: true",
	stage.AllowDelete:   "allow_delete: true",
}

func runStage(ctx context.Context, c *call) (ansible.Result, error) {
	args := c.Args
	opts := stage.Options{Down: args.String("state") == "absent", Adopt: args.Bool("adopt"), AllowDataLoss: args.Bool("allow_data_loss"), Remedies: stageRemedies, Timeout: c.timeout}
	f, err := console.Await(ctx, func() (*file.File, error) { return loadStage(args, opts.Down) })
	if err != nil {
		return ansible.Result{}, err
	}
	if err := c.connect(ctx, func(project hetzner.Options) (*hetzner.Client, error) { return stage.Connect(f, opts, project) }); err != nil {
		return ansible.Result{}, err
	}
	plan, err := stage.Make(ctx, c.client, f, opts)
	report := plan.Report
	if err == nil {
		consent := stage.Consent{Stop: args.Bool("allow_stop"), Delete: args.Bool("allow_delete") || opts.Down}
		if err = checkConsent(f, plan, consent); err != nil {
			report = plan.Refused()
		} else if !c.CheckMode {
			report, err = plan.Execute(ctx)
		} else if c.preview != nil {
			err = c.preview.Add(ctx, plan.Outcomes())
		}
	}
	return stageResult(c.Task, report), err
}

func loadStage(args ansible.Args, down bool) (*file.File, error) {
	name := args.String("stage")
	var vars []string
	for key, value := range args.Dict("vars") {
		vars = append(vars, key+"="+ansible.Text(value))
	}
	text, isText := args.Raw("definition").(string)
	switch {
	case args.Given("stage") && strings.TrimSpace(name) == "": // an empty variable must not fall back to another stage
		return nil, errors.New("stage is empty; give it a value, or leave it out to use the file's own")
	case args.Given("file"):
		return file.Load(args.String("file"), name, vars...)
	case isText:
		return file.Parse("definition", []byte(text), name, vars...)
	case args.Given("definition"):
		encoded, _ := console.JSON(args.Raw("definition"), " ") // it was decoded from JSON
		return file.Parse("definition", encoded, name, vars...)
	case down && name != "":
		return file.Named(name)
	}
	return nil, errors.New("one of the following is required: file, definition")
}

func checkConsent(f *file.File, plan *stage.Plan, consent stage.Consent) error {
	if names := plan.StoppedOrDeleted(); names != nil && f.HasCluster() {
		return fmt.Errorf("the file has a kubernetes key, and the plan stops or deletes %s, which this cannot drain; nothing was changed; use the hstage command for that", resource.List(names))
	}
	if missing := plan.Missing(consent, stageRemedies); missing != nil {
		return fmt.Errorf("nothing was changed; the plan needs %s", strings.Join(missing, ", and "))
	}
	return nil
}

func stageResult(task *ansible.Task, report stage.Report) ansible.Result {
	result := ansible.Result{Changed: report.Changed, Fields: map[string]any{
		"stage": report.Stage, "plan": report.Plan, "objects": report.Objects, "resources": report.Resources, "cost": report.Cost,
	}}
	for _, warning := range report.Warnings {
		task.Warn(warning)
	}
	for _, row := range report.Resources {
		title := hetzner.Title(row.Kind, row.Name)
		if row.Action == stage.Skipped && report.Differs {
			task.Warn(title + " is skipped: " + row.Message)
		}
		for _, diff := range row.Diffs {
			if row.Action != stage.Failed && len(row.Changes) > 0 {
				result.Diffs = append(result.Diffs, ansible.Diff{Before: orEmpty(diff.Before), After: orEmpty(diff.After), BeforeHeader: title, AfterHeader: title})
			}
		}
	}
	return result
}

func orEmpty(outline any) any {
	if outline == nil {
		return struct{}{}
	}
	return outline
}
