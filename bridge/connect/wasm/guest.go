package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/connect/sandbox"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	pageSize = 64 << 10
	// stopGrace is how long a guest has to exit after its stdin closes.
	stopGrace = 500 * time.Millisecond
)

// Spec is a module and all that it is given.
type Spec struct {
	Path string
	// Env holds NAME=value pairs.
	Args, Env   []string
	Read, Write []string
	// Private are the paths that grants must keep clear of.
	Private                  sandbox.Private
	Memory                   config.Size
	CallTimeout, MaxCallTime time.Duration
	Stderr                   func(line string)
}

// SpecFor is what the settings give a server, with one user's variables.
func SpecFor(settings *config.Settings, server *config.Server) Spec {
	spec := Spec{
		Path: server.Wasm, Args: server.Args, Env: server.Environ(), Memory: server.ModuleMemory(),
		Private:     sandbox.PrivatePaths(settings, server),
		CallTimeout: server.CallTimeout, MaxCallTime: settings.MaxCallTime,
	}
	if server.Sandbox != nil {
		spec.Read, spec.Write = server.Sandbox.Read, server.Sandbox.Write
	}
	return spec
}

// Guest is a running module. Its methods are safe for concurrent use.
type Guest struct {
	spec       Spec
	stdin      *input
	stdout     *io.PipeReader
	activity   activity
	timedOut   atomic.Int64
	memorySize atomic.Int64
	kill       context.CancelCauseFunc
	done       chan struct{}
	exit       error // set before done closes
}

// Start runs a module. ctx bounds only the wait for its compilation.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Guest, error) {
	p, err := e.load(ctx, spec.Path)
	if err != nil {
		return nil, fmt.Errorf("wasm %s %w", spec.Path, err)
	}
	if least := config.Size(p.code.ExportedMemories()["memory"].Min()) * pageSize; least > spec.Memory {
		return nil, fmt.Errorf("the module needs %s of memory to start, above its cap of %s: raise sandbox.memory", least, spec.Memory)
	}
	host, _ := e.runtime() // it has compiled p
	mounts, err := openMounts(spec)
	if err != nil {
		return nil, err
	}
	reserved, release, err := reserve(int(spec.Memory))
	if err != nil {
		mounts.close()
		return nil, fmt.Errorf("cannot reserve %s for the module: %w: lower sandbox.memory", spec.Memory, err)
	}

	running, kill := context.WithCancelCause(context.Background())
	stdout, guestOut := io.Pipe()
	g := &Guest{spec: spec, stdout: stdout, activity: activity{started: time.Now()}, kill: kill, done: make(chan struct{})}
	// Go runs all its goroutines on one thread, which a blocking read would hold. Other guests expect one, until they ask otherwise.
	g.stdin = newInput(running, &g.activity, p.fromGo)
	context.AfterFunc(running, func() { _ = guestOut.Close() })
	go g.watch(running)
	go func() {
		defer close(g.done)
		stderr, guestErr := io.Pipe()
		var logging sync.WaitGroup
		logging.Go(func() { process.ReadLines(stderr, spec.Stderr) })
		settings := g.moduleConfig(running).WithFSConfig(mounts.config()).WithStdout(output{guestOut, &g.activity}).WithStderr(guestErr)
		kill(g.run(running, host, p, settings, reserved))
		g.exit = context.Cause(running)
		release()
		mounts.close()
		_ = guestErr.Close()
		logging.Wait()
	}()
	return g, nil
}

func (g *Guest) moduleConfig(running context.Context) wazero.ModuleConfig {
	settings := wazero.NewModuleConfig().WithName("").WithStdin(g.stdin).
		WithArgs(append([]string{filepath.Base(g.spec.Path)}, g.spec.Args...)...).
		WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader).WithOsyield(runtime.Gosched).
		WithNanosleep(func(ns int64) {
			defer g.activity.pause()()
			_ = wait.Sleep(running, time.Duration(ns))
		})
	for _, pair := range g.spec.Env {
		name, value, _ := strings.Cut(pair, "=")
		settings = settings.WithEnv(name, value)
	}
	return settings
}

// run returns how the guest ended, which is never nil.
func (g *Guest) run(running context.Context, host wazero.Runtime, p *program, settings wazero.ModuleConfig, reserved []byte) (exit error) {
	defer func() {
		if failure := recover(); failure != nil {
			exit = fmt.Errorf("the module failed: %v", failure)
		}
	}()
	ctx := experimental.WithMemoryAllocator(context.WithValue(running, inputKey{}, g.stdin),
		experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory {
			return &memory{reserved: reserved, size: &g.memorySize, exceeded: func() {
				g.kill(fault.Exhausted("memory", "the module ran out of memory at its cap of %s: raise sandbox.memory if it needs more",
					g.spec.Memory))
			}}
		}))
	module, err := host.InstantiateModule(ctx, p.code, settings.WithStartFunctions())
	if err != nil {
		return fmt.Errorf("the module cannot run with WASI preview 1 alone: %s", firstLine(err))
	}
	defer func() { _ = module.Close(ctx) }()
	_, err = module.ExportedFunction("_start").Call(ctx)
	if status, ok := errors.AsType[*sys.ExitError](err); ok {
		return fmt.Errorf("exit status %d", status.ExitCode())
	}
	if err == nil {
		return errors.New("exit status 0")
	}
	for line := range strings.Lines(err.Error()) {
		g.spec.Stderr(strings.TrimSuffix(line, "\n"))
	}
	return fmt.Errorf("the module trapped: %s", firstLine(err))
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimPrefix(line, "wasm error: ")
}

// Usage is the size of the module's memory. Its processor time is not known.
func (g *Guest) Usage() (memory int64, cpuTime time.Duration) { return g.memorySize.Load(), 0 }

// Stdin is the guest's standard input. A blocked write fails once the guest ends or Stop is called.
func (g *Guest) Stdin() io.WriteCloser { return g.stdin }

// Stdout is the guest's standard output, for one reader.
func (g *Guest) Stdout() io.Reader { return g.stdout }

// Wait returns how the guest ended, once its memory and files are released. The error is never nil.
func (g *Guest) Wait() error {
	<-g.done
	return g.exit
}

// Stop closes stdin and, after a grace, ends the guest. It returns when Wait would.
func (g *Guest) Stop() {
	g.stdin.close()
	select {
	case <-g.done:
	case <-time.After(stopGrace):
		g.kill(errors.New("the module was stopped"))
		<-g.done
	}
}

// Close is Stop: a guest that has ended holds nothing.
func (g *Guest) Close() { g.Stop() }
