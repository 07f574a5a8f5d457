package harness

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a program that a test started. It is stopped when the test ends.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr buffer
	exited         chan struct{}
}

// Options say how to run a program.
type Options struct {
	Args []string
	// Env adds NAME=value entries to the test's environment, from which BRIDGE_* is removed.
	Env   []string
	Dir   string
	Stdin string
	// NoRace serves without the race detector, which multiplies memory, and the time that a large message or module takes.
	NoRace bool
	// Ulimit, if set, is a limit that the kernel holds a bridge to, as the shell's command takes it: "-n 256".
	Ulimit string
}

// Spawn starts a program; Args holds its whole command line.
func Spawn(t testing.TB, o Options) *Process {
	t.Helper()
	p := spawn(t, o)
	t.Cleanup(func() {
		if err := p.finish(); err != nil {
			t.Errorf("%s %v", o.Args[0], err)
		}
		if t.Failed() {
			p.logOutput(t)
		}
	})
	return p
}

// logOutput includes stdout, where a test suite reports its failures, unless the process has ended well.
func (p *Process) logOutput(t testing.TB) {
	t.Helper()
	if stderr := p.Logs(); stderr != "" {
		t.Logf("stderr of %q:\n%s", p.cmd.Args, tail(stderr, 6000))
	}
	if stdout := p.stdout.String(); stdout != "" && p.cmd.ProcessState.ExitCode() != 0 {
		t.Logf("stdout of %q:\n%s", p.cmd.Args, tail(stdout, 6000))
	}
}

func spawn(t testing.TB, o Options) *Process {
	t.Helper()
	p := &Process{cmd: exec.Command(o.Args[0], o.Args[1:]...), exited: make(chan struct{})}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BRIDGE_") })
	// Otherwise a race build sleeps for a second as it exits, and Node compiles the same modules at every start.
	quicker := []string{"GORACE=atexit_sleep_ms=0", "NODE_COMPILE_CACHE=" + filepath.Join(run.dir, "node")}
	// Each test has a state folder of its own, and finds it again when it restarts a bridge.
	state := "XDG_STATE_HOME=" + filepath.Join(run.dir, "state", fmt.Sprintf("%x", sha256.Sum256([]byte(t.Name()))))
	p.cmd.Env = slices.Concat(env, quicker, []string{state}, o.Env)
	p.cmd.Dir = o.Dir
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(o.Stdin), &p.stdout, &p.stderr
	p.cmd.WaitDelay = time.Second
	p.cmd.SysProcAttr = ownSession()
	Check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	return p
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Logs is what the process has written to stderr so far.
func (p *Process) Logs() string { return p.stderr.String() }

// Signal sends a signal to the process, if it still runs.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end, which may be a whole test suite on a busy machine.
func (p *Process) Wait(t testing.TB) Output {
	t.Helper()
	Within(t, 5*Patience, p.cmd.Path+" to exit", p.Exited)
	return Output{t: t, Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Logs()}
}

// finish stops the process, and reports what must fail a test whatever else it checked.
func (p *Process) finish() error {
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		p.Signal(os.Kill)
	}
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Signal(os.Kill)
		<-p.exited
		return errors.New("did not stop on SIGTERM")
	}
	for _, mark := range []string{"WARNING: DATA RACE", "\npanic: ", "http: panic serving", "\nfatal error: "} {
		if _, rest, found := strings.Cut("\n"+p.Logs(), mark); found {
			return errors.New("logged " + mark + clip(rest, 6000))
		}
	}
	return nil
}

// Alive reports whether a process runs. One that only waits to be reaped does not.
func Alive(pid int) bool {
	p, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = p.Release() }()
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	return p.Signal(syscall.Signal(0)) == nil && !bytes.Contains(stat, []byte(") Z "))
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func tail(s string, n int) string { return s[max(0, len(s)-n):] }

func clip(s string, n int) string {
	if len(s) > n {
		return s[:n] + "..."
	}
	return s
}
