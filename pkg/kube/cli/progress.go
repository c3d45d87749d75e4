package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
)

// progress keeps one live line on a terminal. Elsewhere it prints only what a run waits for, each once.
type progress struct {
	out   io.Writer
	width int // 0 without a terminal
	drawn time.Time
	said  map[string]bool
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, said: map[string]bool{}}
	if file, ok := out.(*os.File); ok && console.IsTerminal(out) && os.Getenv("TERM") != "dumb" {
		if p.width, _, _ = term.GetSize(int(file.Fd())); p.width == 0 {
			p.width = 80
		}
	}
	return p
}

func (p *progress) show(state apply.Progress) {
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

func (p *progress) draw(line string) {
	p.drawn = time.Now()
	fmt.Fprintf(p.out, "\r%.*s\x1b[K", p.width-1, line)
}

func (p *progress) clear() {
	if !p.drawn.IsZero() {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
