package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/overview"
)

// reportsStages is the value of reportsJSON for the command whose document is a stagesDocument.
const reportsStages = "stages"

type stagesDocument struct {
	overview.Report
	Error string `json:"error,omitempty"`
}

func failedStagesDocument(err error) stagesDocument {
	return stagesDocument{overview.NewReport(), console.Message(err)}
}

func stagesCommand(s *streams) *cobra.Command {
	var output, hcloudContext string
	command := &cobra.Command{
		Use:   "stages",
		Short: "List the stages of a Hetzner project with their size, age and monthly cost",
		Example: templates.Examples(`
			# Each stage, and then what is billed and belongs to none
			hstage stages

			# Every resource, with its stage and its cost
			hstage stages -o json`),
		Args:        noArguments,
		Annotations: map[string]string{reportsJSON: reportsStages},
		RunE: func(command *cobra.Command, _ []string) error {
			if output != "" && output != "json" {
				return fmt.Errorf("unknown output format %q; -o takes json", output)
			}
			client, err := connectToRead(command, hcloudContext)
			if err != nil {
				return err
			}
			defer client.Close()
			report, err := overview.Read(command.Context(), client)
			if err != nil {
				return err
			}
			if s.printWarnings(report.Warnings); output == "json" {
				return s.printJSON(stagesDocument{Report: report})
			}
			fmt.Fprint(s.stdout, stagesText(report))
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "the `FORMAT` json prints one document, on failure too")
	command.Flags().StringVar(&hcloudContext, "hcloud-context", "", "take the token from this `CONTEXT` of the hcloud CLI")
	return command
}

func stagesText(report overview.Report) string {
	var stages, billed console.Table
	stages.Add("STAGE", "SERVERS", "VOLUMES", "RESOURCES", "AGE", cmp.Or(report.Currency, "COST")+"/MONTH")
	for _, s := range append(report.Stages, report.NoStage) {
		stages.Add(cmp.Or(s.Name, "(no stage)"), fmt.Sprint(s.Servers), fmt.Sprint(s.VolumeGB, " GB"), fmt.Sprint(len(s.Resources)), age(s.Created), s.Cost.String())
	}
	for _, r := range report.NoStage.Resources {
		if !r.Cost.IsZero() {
			billed.Add(r.Kind, r.Name, r.Detail, age(r.Created), r.Cost.String())
		}
	}
	var text strings.Builder
	text.WriteString(stages.String())
	for line := range strings.Lines(billed.String()) {
		text.WriteString("  " + line)
	}
	cost := report.Cost.String()
	return text.String() + "in all, " + spellTotals(stage.Totals{Currency: report.Currency, Before: cost, After: cost}) + "\n"
}

func age(created time.Time) string {
	if created.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, time.Since(created)))
}
