package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var errPortTaken = errors.New("its port was taken")

type process struct {
	name, log string
	cancel    context.CancelFunc
	done      chan struct{}
}

func startProcess(dir, name string, args []string) (*process, error) {
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GOGC=300"} // less collecting: CPU is scarcer than memory
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, err
	}
	p := &process{name: name, log: log.Name(), cancel: cancel, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the log says more than the exit code
		close(p.done)
	}()
	return p, nil
}

func (p *process) kill() {
	p.cancel()
	<-p.done
}

// died returns an error with the end of the log if the process has ended.
func (p *process) died() error {
	select {
	case <-p.done:
	default:
		return nil
	}
	log, _ := os.ReadFile(p.log)
	if strings.Contains(string(log), "address already in use") {
		return fmt.Errorf("%s: %w", p.name, errPortTaken)
	}
	return fmt.Errorf("%s ended early:\n%s", p.name, log[max(0, len(log)-2000):])
}
