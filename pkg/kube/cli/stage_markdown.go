package cli

import (
	"fmt"
	"strings"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
)

// markdown puts all that comes from the file or the project into a fence, where it stays text. The marks colour the rows.
func markdown(report stageplan.Report, text string, err error) string {
	marks := map[string]string{"create": "+", "created": "+", "update": "!", "updated": "!", "recreate": "!", "recreated": "!", "delete": "-", "deleted": "-", "failed": "-", "error:": "-"}
	for _, warning := range report.Warnings {
		text += "warning: " + console.Line(warning) + "\n"
	}
	if err != nil {
		text += "error: " + strings.ReplaceAll(console.Message(err), "\n", "\nerror: ") + "\n"
	}
	var body strings.Builder
	for line := range strings.Lines(text) {
		first, _, _ := strings.Cut(line, " ")
		fmt.Fprintf(&body, "%1s %s", marks[first], line)
	}
	heading := "### Stage"
	if hetzner.CheckLabel("stage", report.Stage) == nil && report.Stage != "" { // else the error quotes it
		heading += " `" + report.Stage + "`"
	}
	return heading + "\n\n" + fenced(body.String())
}

// maxComment is a little under GitHub's limit for a comment.
const maxComment = 60_000

// fenced returns text as a block of a diff. Of a long text it keeps both ends, since the summary comes last.
func fenced(text string) string {
	if len(text) > maxComment {
		head, tail := text[:maxComment*3/4], text[len(text)-maxComment/4:]
		head, tail = head[:strings.LastIndex(head, "\n")+1], tail[strings.Index(tail, "\n")+1:]
		text = fmt.Sprintf("%s  ... %d lines are left out, to fit a comment\n%s", head, strings.Count(text, "\n")-strings.Count(head+tail, "\n"), tail)
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fmt.Sprintf("%sdiff\n%s%s\n", fence, text, fence)
}
