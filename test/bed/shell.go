package bed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Shell runs programs as a user with an empty home would. Nothing but PATH comes from the
// developer's environment, so no test can reach a real project or cluster.
type Shell struct {
	Dir  string   // the working directory
	Home string   // HOME
	Env  []string // KEY=VALUE; the last of a key wins

	tb testing.TB
}

// Output is what a finished program left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// NewShell returns a Shell in a new temporary folder, set up for Ansible too. Its Hetzner endpoint is
// a closed loopback port until env names another.
func NewShell(tb testing.TB, env ...string) *Shell {
	tb.Helper()
	home := tb.TempDir()
	return &Shell{Dir: tb.TempDir(), Home: home, tb: tb, Env: append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"LC_ALL=C.UTF-8",
		"HCLOUD_ENDPOINT=http://127.0.0.1:1/v1",
		"HCLOUD_CONFIG=" + filepath.Join(home, "cli.toml"),
		"KUBECONFIG=" + filepath.Join(home, "kubeconfig"),
		// Ansible's tasks do not take ~ from HOME.
		"ANSIBLE_HOME=" + filepath.Join(home, ".ansible"),
		"ANSIBLE_REMOTE_TMP=" + filepath.Join(home, ".ansible", "tmp"),
		"ANSIBLE_ASYNC_DIR=" + filepath.Join(home, ".ansible", "async"),
		"ANSIBLE_NOCOLOR=1",
		"ANSIBLE_LOCALHOST_WARNING=0",
		"ANSIBLE_INVENTORY_UNPARSED_WARNING=0",
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1",
	}, env...)}
}

// Write puts a file into the working directory and returns its path.
func (s *Shell) Write(name, content string) string {
	s.tb.Helper()
	return WriteFile(s.tb, s.Dir, name, content)
}

// Link puts a symbolic link to target into the working directory and returns its path.
func (s *Shell) Link(name, target string) string {
	s.tb.Helper()
	path := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.tb.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		s.tb.Fatal(err)
	}
	return path
}

// PrependPath puts dir first on the PATH of the programs that the shell runs.
func (s *Shell) PrependPath(dir string) {
	var path string
	for _, entry := range s.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	s.Env = append(s.Env, "PATH="+dir+string(os.PathListSeparator)+path)
}

// Command prepares a program, given by its path or as the name of a Tool. It is killed when the test ends.
func (s *Shell) Command(program string, args ...string) *exec.Cmd {
	s.tb.Helper()
	if !filepath.IsAbs(program) {
		program = Tool(s.tb, program)
	}
	cmd := exec.CommandContext(s.tb.Context(), program, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return cmd
}

// Run runs a program to its end, whatever its exit code.
func (s *Shell) Run(program string, args ...string) Output {
	s.tb.Helper()
	var stdout, stderr strings.Builder
	cmd := s.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		s.tb.Fatalf("%s: %v", program, err)
	}
	return Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// MustRun is Run for a program that has to exit 0.
func (s *Shell) MustRun(program string, args ...string) Output {
	s.tb.Helper()
	out := s.Run(program, args...)
	if out.Code != 0 {
		s.tb.Fatalf("%s %s exited %d\n%s\n%s", program, strings.Join(args, " "), out.Code, out.Stdout, out.Stderr)
	}
	return out
}
