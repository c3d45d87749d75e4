package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// maxLiveLines keeps the live lines within any terminal, since a line that has scrolled off cannot be redrawn.
const maxLiveLines = 10

// progress keeps live lines on a terminal. Elsewhere it prints a line when what a run waits for changes.
type progress struct {
	out           io.Writer
	width, height int // 0 without a terminal
	drawn         time.Time
	lines         int // on the screen
	said          map[string]bool
	unready       map[string]apply.Unready // as last printed
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, said: map[string]bool{}}
	if file, ok := out.(*os.File); ok && console.IsTerminal(out) && os.Getenv("TERM") != "dumb" {
		if p.width, p.height, _ = term.GetSize(int(file.Fd())); p.width == 0 {
			p.width, p.height = 80, 24
		}
	}
	return p
}

func (p *progress) show(state apply.Progress) {
	if state.Unready != nil {
		p.showUnready(state)
		return
	}
	line := fmt.Sprintf("%d of %d objects", state.Done, state.Total)
	if state.Waiting != "" {
		line = "waiting for " + console.Line(state.Waiting)
	}
	switch {
	case p.width > 0 && (state.Waiting != "" || time.Since(p.drawn) > 50*time.Millisecond):
		p.draw(line)
	case p.width == 0 && state.Waiting != "" && !p.said[line]:
		p.said[line] = true
		fmt.Fprintln(p.out, line)
	}
}

func (p *progress) showUnready(state apply.Progress) {
	var lines []string
	unready := map[string]apply.Unready{}
	for _, object := range state.Unready {
		if unready[object.Name] = object; p.width > 0 || p.unready[object.Name] != object {
			name := object.Name
			if object.ToGo {
				name += " to go"
			}
			lines = append(lines, console.Line("waiting for "+name+": "+object.Reason))
		}
	}
	if p.width > 0 {
		if most := max(2, min(maxLiveLines, p.height-1)); len(lines) > most {
			lines = append(lines[:most-1], fmt.Sprintf("and %d more", len(lines)-most+1))
		}
		p.draw(lines...)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(p.unready)) {
		switch _, still := unready[name]; {
		case still:
		case p.unready[name].ToGo:
			fmt.Fprintln(p.out, console.Line(name), "is gone")
		default:
			fmt.Fprintln(p.out, console.Line(name), "is ready")
		}
	}
	for _, line := range lines {
		fmt.Fprintln(p.out, line)
	}
	p.unready = unready
}

// draw replaces the live lines, and leaves the cursor on the last.
func (p *progress) draw(lines ...string) {
	var text strings.Builder
	text.WriteString(strings.Repeat("\r\x1b[K\x1b[A", max(p.lines-1, 0)))
	if len(lines) == 0 {
		lines = []string{""}
	}
	for i, line := range lines {
		if i > 0 {
			text.WriteString("\n")
		}
		fmt.Fprintf(&text, "\r%.*s\x1b[K", p.width-1, line)
	}
	p.drawn, p.lines = time.Now(), len(lines)
	fmt.Fprint(p.out, text.String())
}

func (p *progress) clear() {
	if !p.drawn.IsZero() {
		p.draw()
	}
}
