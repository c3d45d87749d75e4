package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/diff"
)

// preview is a dry run's report, with what a diff shows of it.
type preview struct {
	apply.Report
	sections []diffSection
}

// diffSection is a change to an object, or what people have added to it.
type diffSection struct {
	result         int // its index
	byHand         bool
	heading        string
	unified        string
	added, removed int // the lines that come, and that go
}

func newPreview(report apply.Report, handEdits bool) preview {
	p := preview{Report: report}
	add := func(section diffSection) {
		section.heading, section.unified = console.Line(section.heading), console.Text(section.unified)
		if section.unified != "" { // but for the two lines that name the sides
			section.added, section.removed = strings.Count(section.unified, "\n+")-1, strings.Count(section.unified, "\n-")
		}
		p.sections = append(p.sections, section)
	}
	for i, r := range report.Results {
		name := console.Line(r.String())
		if r.Action != apply.Failed && (r.Action != apply.Unchanged || r.Changed) {
			heading := strings.TrimSuffix(fmt.Sprintf("%s would be %s: %s", r.Ref, r.Action, r.Message), ": ")
			add(diffSection{result: i, heading: heading, unified: diff.Unified(name, r.Before, r.After, report.Secrets)})
		}
		if !handEdits {
			continue
		}
		if with, without := r.HandEdits(); with != nil {
			add(diffSection{result: i, byHand: true, heading: name + " has hand edits, which an apply leaves", unified: diff.HandEdits(name, without, with, report.Secrets)})
		}
	}
	return p
}

func (p preview) differs() bool {
	return p.Changed() || slices.ContainsFunc(p.sections, func(section diffSection) bool { return section.byHand })
}

// printPreview takes the run's error, which JSON and markdown hold too.
func (s *streams) printPreview(p preview, flags diffFlags, err error) error {
	s.printWarnings(p.Warnings)
	switch {
	case flags.output == "json":
		return s.printJSON(p.document(err, flags.stat))
	case flags.output == "markdown":
		fmt.Fprint(s.stdout, p.markdown(err, flags.stat))
	case flags.stat:
		fmt.Fprint(s.stdout, p.stat(paintByWord(s.stdout, actionColours)))
	default:
		fmt.Fprint(s.stdout, p.text(painter(s.stdout)))
	}
	return nil
}

// printDiff prints a dry run's report as a heading and a unified diff for each object that would change.
func (s *streams) printDiff(report apply.Report) {
	s.printWarnings(report.Warnings)
	fmt.Fprint(s.stdout, newPreview(report, false).text(painter(s.stdout)))
}

var diffColours = map[byte]colour{'+': green, '-': red, '@': cyan}

func (p preview) text(paint func(colour, string) string) string {
	var text strings.Builder
	for _, section := range p.sections {
		fmt.Fprintln(&text, paint(bold, "# "+section.heading))
		for line := range strings.Lines(section.unified) {
			fmt.Fprintln(&text, paint(diffColours[line[0]], strings.TrimSuffix(line, "\n")))
		}
	}
	return text.String()
}

func (p preview) stat(paint func(string) string) string {
	if len(p.Results) == 0 {
		return ""
	}
	table := console.Table{FirstWidth: len(apply.Recreated), Paint: paint}
	added, removed := 0, 0
	for _, section := range p.sections {
		r := p.Results[section.result]
		action := string(r.Action)
		if section.byHand {
			action = "by hand"
		} else {
			added, removed = added+section.added, removed+section.removed
		}
		table.Add(action, r.Kind, r.FullName(), fmt.Sprintf("+%d -%d", section.added, section.removed))
	}
	return fmt.Sprintf("%s%s; +%d -%d\n", table.String(), p.Summary(), added, removed)
}

// markdown has one fence, in which all that comes from the input or the cluster stays text.
func (p preview) markdown(err error, stat bool) string {
	body := p.text(func(_ colour, text string) string { return text })
	if stat {
		body = p.stat(nil)
	}
	body += problems(p.Warnings, err)
	text := "### Manifests\n"
	if len(p.Results) > 0 {
		text += "\n" + p.Summary() + "\n"
	}
	if body != "" {
		text += "\n" + fenced(body)
	}
	return text
}

func problems(warnings []string, err error) (text string) {
	for _, warning := range warnings {
		text += "warning: " + console.Line(warning) + "\n"
	}
	if err != nil {
		text += "error: " + strings.ReplaceAll(console.Message(err), "\n", "\nerror: ") + "\n"
	}
	return text
}

type diffDocument struct {
	document
	Objects []diffObject `json:"objects"`
}

type diffObject struct {
	documentObject
	Added     int    `json:"added"`
	Removed   int    `json:"removed"`
	Diff      string `json:"diff,omitempty"`
	HandEdits string `json:"handEdits,omitempty"`
}

func (p preview) document(err error, stat bool) diffDocument {
	d := diffDocument{document: newDocument(p.Results, err), Objects: make([]diffObject, len(p.Results))}
	for i, object := range d.document.Objects {
		d.Objects[i].documentObject = object
	}
	for _, section := range p.sections {
		object := &d.Objects[section.result]
		if section.byHand {
			object.HandEdits = section.unified
		} else if object.Added, object.Removed = section.added, section.removed; !stat {
			object.Diff = section.unified
		}
	}
	return d
}
