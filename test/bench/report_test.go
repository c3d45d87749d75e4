package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/test/bed"
)

// comparison is a row of the table of peers.
type comparison struct {
	work       string
	ours, peer *contender
	goal       float64 // how many times as fast
}

func (c comparison) ratio() float64 { return float64(c.peer.took) / float64(c.ours.took) }

// figure is a row of the table of limits.
type figure struct {
	what, measured, goal string
	met                  bool
}

var (
	comparisons []comparison
	figures     []figure
)

// compare records ours against the fastest of the peers.
func compare(work string, goal float64, ours *contender, peers ...*contender) {
	best := peers[0]
	for _, peer := range peers {
		if peer.took < best.took {
			best = peer
		}
	}
	comparisons = append(comparisons, comparison{work, ours, best, goal})
}

func within(what string, took, limit time.Duration) {
	figures = append(figures, figure{what, seconds(took), "at most " + seconds(limit), took <= limit})
}

func atMost(what string, count, limit int) {
	figures = append(figures, figure{what, fmt.Sprint(count), fmt.Sprint("at most ", limit), count <= limit})
}

// floorOf records the time that no implementation can beat, and the best ratio that it allows.
func floorOf(what string, floor, peer *contender) {
	figures = append(figures, figure{what, fmt.Sprintf("%s, or %.1fx", seconds(floor.took), float64(peer.took)/float64(floor.took)), "", true})
}

// scales records a run at ten times the size of another.
func scales(what string, small, large *contender, peakLimit int64) {
	times, memory := float64(large.took)/float64(small.took), float64(large.peak)/float64(small.peak)
	figures = append(figures,
		figure{what + ": time", fmt.Sprintf("%s, %.1f-fold", seconds(large.took), times), "at most 12-fold", times <= 12},
		figure{what + ": memory", fmt.Sprintf("%s, %.1f-fold", megabytes(large.peak), memory), "at most 12-fold and " + megabytes(peakLimit), memory <= 12 && large.peak <= peakLimit})
}

// scalesInCPU is scales for a run that mostly waits.
func scalesInCPU(what string, small, large *contender) {
	smallCPU, largeCPU := *small, *large
	smallCPU.took, largeCPU.took = small.cpu, large.cpu
	scales(what, &smallCPU, &largeCPU, 200e6)
	figures[len(figures)-2].what = what + ": CPU time"
}

func seconds(d time.Duration) string {
	switch {
	case d < 20*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}

func megabytes(n int64) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f MB", float64(n)/1e6)
}

func verdict(goal string, met bool) string {
	if met {
		return goal
	}
	return goal + ", **missed**"
}

func tables() string {
	var text strings.Builder
	text.WriteString("| Work | Peer | Time | Ratio | Goal | Requests | Peak memory |\n|---|---|---|---|---|---|---|\n")
	for _, c := range comparisons {
		fmt.Fprintf(&text, "| %s | %s | %s / %s | **%.1fx** | %s | %d / %d | %s / %s |\n", c.work, c.peer.name,
			seconds(c.ours.took), seconds(c.peer.took), c.ratio(), verdict(fmt.Sprintf("%gx", c.goal), c.ratio() >= c.goal),
			c.ours.requests, c.peer.requests, megabytes(c.ours.peak), megabytes(c.peer.peak))
	}
	text.WriteString("\n| Figure | Measured | Goal |\n|---|---|---|\n")
	for _, f := range figures {
		fmt.Fprintf(&text, "| %s | %s | %s |\n", f.what, f.measured, verdict(f.goal, f.met))
	}
	return text.String()
}

// chart draws each ratio as a bar on a logarithmic scale, with a tick at its goal.
func chart() string {
	const left, decade, row = 400, 150, 26
	x := func(ratio float64) float64 { return left + decade*math.Log10(max(ratio, 1)) }
	bottom := row * (len(comparisons) + 1)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="860" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="17" font-weight="bold">Times as fast as the peer; the tick is the goal</text>
`, bottom+row, left)
	for _, ratio := range []float64{1, 10, 100} {
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%[1]f" y="%[4]d" text-anchor="middle">%gx</text>`+"\n", x(ratio), row, bottom, bottom+17, ratio)
	}
	for i, c := range comparisons {
		y := row*(i+1) + 4
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="#7fb2dd"/>`,
			left-8, y+14, strings.ReplaceAll(c.work, "`", ""), left, y, x(c.ratio())-left)
		fmt.Fprintf(&svg, `<path d="M%.0f %dv22" stroke="black" stroke-width="2"/><text x="%.0f" y="%d">%.1fx</text>`+"\n",
			x(c.goal), y-2, x(max(c.ratio(), c.goal))+6, y+14, c.ratio())
	}
	return svg.String() + "</svg>\n"
}

// TestMain prints the tables after the benchmarks. With -update it writes them, and the chart, into the manual.
func TestMain(m *testing.M) {
	if m.Run() != 0 || len(comparisons)+len(figures) == 0 {
		return
	}
	fmt.Print("\nEach pair is hstage / peer.\n\n", tables())
	if *bed.Update {
		if err := updateManual(); err != nil {
			os.Exit(console.Fail(os.Stderr, err))
		}
	}
}

func updateManual() error {
	if *quick || flag.Lookup("test.bench").Value.String() != "." {
		return errors.New("-update takes a whole run, without -quick")
	}
	const path = "../../docs/performance.md"
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page = regexp.MustCompile(`(?s)<!-- measured -->.*<!-- end -->`).ReplaceAllLiteral(page, []byte("<!-- measured -->\n"+tables()+"<!-- end -->"))
	return errors.Join(os.WriteFile(path, page, 0o600), os.WriteFile("../../docs/performance.svg", []byte(chart()), 0o600))
}
