// Package bench_test runs hstage and the tools that it replaces side by side: `make bench`.
package bench_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hstage/hstage/test/bed"
)

var quick = flag.Bool("quick", false, "run each contender once: enough to check the benchmark, not to quote it")

// sample is one run, or the median of several.
type sample struct {
	took, cpu time.Duration
	peak      int64 // bytes
	requests  int
	stdout    string
}

// contender is one tool at one piece of work.
type contender struct {
	name string
	run  func() sample

	sample
}

// race runs the contenders in turn, so that a slow minute of the machine is shared, and keeps each one's
// medians. Each runs up to 21 times while that is quick, at least three times, and once if that takes a minute.
func race(contenders ...*contender) {
	samples := make([][]sample, len(contenders))
	spent := make([]time.Duration, len(contenders))
	for round := range 21 {
		for i, c := range contenders {
			if round > 0 && (*quick || samples[i][0].took > time.Minute || (round >= 3 && round%2 == 1 && spent[i] > 8*time.Second) || len(samples[i]) < round) {
				continue
			}
			start := time.Now()
			samples[i] = append(samples[i], c.run())
			spent[i] += time.Since(start)
		}
	}
	for i, c := range contenders {
		c.sample = sample{
			took:     median(samples[i], func(s sample) time.Duration { return s.took }),
			cpu:      median(samples[i], func(s sample) time.Duration { return s.cpu }),
			peak:     median(samples[i], func(s sample) int64 { return s.peak }),
			requests: median(samples[i], func(s sample) int { return s.requests }),
			stdout:   samples[i][0].stdout,
		}
	}
}

func median[T ~int | ~int64](samples []sample, of func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

var stopwatch sync.Once

// timed runs a program that must succeed. Its output goes to a file, so that reading it costs nothing meanwhile.
func timed(b *testing.B, shell *bed.Shell, program string, args ...string) sample {
	b.Helper()
	watch := bed.Repo(b, "bin", "tools", "stopwatch")
	stopwatch.Do(func() {
		if out, err := exec.CommandContext(context.Background(), "go", "build", "-o", watch, "./stopwatch").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	})
	figures, output := filepath.Join(shell.Home, "figures"), filepath.Join(shell.Home, "output")
	stdout, err := os.Create(output)
	if err != nil {
		b.Fatal(err)
	}
	defer stdout.Close()
	cmd := shell.Command(watch, append([]string{figures, program}, args...)...)
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err = cmd.Run()
	s := sample{stdout: read(b, output)}
	if err != nil {
		b.Fatalf("%s %v: %.2000s\n%.2000s", program, args, &stderr, s.stdout)
	}
	if _, err := fmt.Sscan(read(b, figures), &s.took, &s.peak, &s.cpu); err != nil {
		b.Fatal(err)
	}
	return s
}

func read(b *testing.B, path string) string {
	b.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	return string(text)
}

// sameEnd fails unless the contenders have left the same state, and that is more than nothing.
func sameEnd(b *testing.B, states ...string) {
	b.Helper()
	for _, state := range states {
		if state == "" || state != states[0] {
			b.Fatalf("the end states differ:\n%.3000s", udiff.Unified("ours", "peer", states[0], state))
		}
	}
}
