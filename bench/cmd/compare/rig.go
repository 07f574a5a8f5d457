package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"mcpbridge/bridge/connect/process"
)

// settle is for a peer that listens before it has its tools.
const settle = 300 * time.Millisecond

// rig runs the built programs.
type rig struct {
	options
	bin      string
	launcher *process.Launcher
}

// target is a program that serves tools, and one way to call it. $PORT, $SERVER and $STATE are filled in in its command.
type target struct {
	name, path string
	command    []string
	// flags are for loadgen.
	flags []string
}

func (t target) String() string { return t.name }

func relay() target {
	return target{name: "relay", path: "/mcp", command: []string{"./relay", "-addr", "127.0.0.1:$PORT", "$SERVER"}}
}

func bridge(args ...string) target {
	command := append([]string{"./bridge", "serve", "--port", "$PORT", "--state-dir", "$STATE"}, args...)
	return target{name: "bridge, `/mcp` 2025", path: "/mcp", command: command}
}

// everyRoute gives each way to call a tool of the echo server through the bridge.
func everyRoute(tool string) []target {
	session := bridge("--", "$SERVER")
	return []target{
		session,
		{"bridge, `/mcp` 2026", "/mcp", session.command, []string{"-modern"}},
		{"bridge, REST", "/tools/" + tool, session.command, []string{"-rest"}},
	}
}

// build compiles our programs as a release is compiled.
func (r *rig) build(ctx context.Context) error {
	args := []string{"build", "-trimpath", "-o", r.bin}
	for _, program := range []string{"loadgen", "fastecho", "relay", "slowstart"} {
		args = append(args, "./bench/cmd/"+program)
	}
	if r.prebuilt == "" {
		args = append(args, "./cmd/bridge")
	} else if err := os.Symlink(absolute(r.prebuilt), filepath.Join(r.bin, "bridge")); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build, which must run at the top of the repository: %w\n%s", err, out)
	}
	return nil
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path) // it fails only without a working folder, and then so does the build
	return abs
}

// interleave measures every item once in each round, and returns each item's measurements by round.
func interleave[I, M any](rounds int, items []I, measure func(I) (M, error)) ([][]M, error) {
	all := make([][]M, len(items))
	for round := range rounds {
		fmt.Fprintf(os.Stderr, "  round %d of %d\n", round+1, rounds)
		order := slices.All(items)
		if round%2 == 1 { // so that a drifting machine favours no item
			order = slices.Backward(items)
		}
		for i, item := range order {
			got, err := measure(item)
			if err != nil {
				return nil, fmt.Errorf("%v: %w", item, err)
			}
			all[i] = append(all[i], got)
		}
	}
	return all, nil
}

// sample is what loadgen reports of a fresh process, and that process's memory afterwards.
type sample struct {
	PerSecond float64 `json:"calls_per_s"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
	memory
}

func (r *rig) sample(ctx context.Context, t target, flags ...string) (sample, error) {
	s, err := r.start(ctx, t, "")
	if err != nil {
		return sample{}, err
	}
	defer s.stop()
	time.Sleep(settle)
	return r.load(ctx, s, t, flags...)
}

func (r *rig) load(ctx context.Context, s *server, t target, flags ...string) (sample, error) {
	args := slices.Concat([]string{"-url", s.url + t.path}, t.flags, flags)
	return s.measure(exec.CommandContext(ctx, filepath.Join(r.bin, "loadgen"), args...))
}

// measure runs a program that calls the server, and reports as loadgen does.
func (s *server) measure(caller *exec.Cmd) (got sample, _ error) {
	var complaints bytes.Buffer
	caller.Stderr = &complaints
	name := filepath.Base(caller.Path)
	out, err := caller.Output()
	if err != nil {
		return got, s.explain(fmt.Errorf("%s: %w: %s%s", name, err, out, &complaints))
	}
	if json.Unmarshal(out, &got) != nil || got.PerSecond == 0 {
		return got, fmt.Errorf("%s measured no call; lengthen -duration: %s", name, out)
	}
	got.memory, err = memoryOf(s.process.PID())
	return got, err
}
