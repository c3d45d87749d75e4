package cli

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hstage/hstage/pkg/console"
)

// stageProgress keeps one live line on a terminal, and elsewhere prints a line for each step.
type stageProgress struct {
	*progress
	mu          sync.Mutex
	done, total int
	working     []string // "name: step", the latest first
}

func (p *stageProgress) show(name, step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := console.Line(name + ": " + step)
	if p.width == 0 {
		if step != "" {
			fmt.Fprintln(p.out, line)
		}
		return
	}
	p.working = slices.DeleteFunc(p.working, func(other string) bool { return strings.HasPrefix(other, console.Line(name)+": ") })
	if step == "" {
		p.done++
	} else {
		p.working = slices.Insert(p.working, 0, line)
	}
	if line = strings.Join(p.working, ", "); p.total > 0 {
		line = fmt.Sprintf("%d of %d done; %s", min(p.done, p.total), p.total, line)
	}
	p.draw(line)
}
