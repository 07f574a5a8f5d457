package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"mcpbridge/bridge/process"
)

// sample is one measurement of one row, as loadgen reports it.
type sample struct {
	PerSecond float64 `json:"calls_per_s"`
	P99       float64 `json:"p99_ms"`
}

// rig holds the built programs.
type rig struct {
	bin      string
	launcher *process.Launcher
}

func newRig(ctx context.Context, rows []row) (*rig, error) {
	bin, err := os.MkdirTemp("", "bridge-bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{bin: bin, launcher: process.NewLauncher()}
	args := []string{"build", "-o", bin, "mcpbridge/bench/cmd/loadgen", "mcpbridge/bench/cmd/fastecho"}
	for _, row := range rows {
		args = append(args, "mcpbridge/"+row.target.program)
	}
	if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		r.close()
		return nil, fmt.Errorf("go build, which must run inside the module: %w\n%s", err, out)
	}
	return r, nil
}

func (r *rig) close() {
	r.launcher.Close()
	_ = os.RemoveAll(r.bin)
}

// sample measures a row on a fresh server, so that no other target's timers or
// garbage collection take a share of the processors.
func (r *rig) sample(ctx context.Context, row row, d time.Duration) (sample, error) {
	s, err := r.start(ctx, row.target)
	if err != nil {
		return sample{}, err
	}
	defer s.stop()
	if _, err := r.load(ctx, s, row, d/10); err != nil { // warm-up
		return sample{}, err
	}
	return r.load(ctx, s, row, d)
}

func (r *rig) load(ctx context.Context, s *server, row row, d time.Duration) (sample, error) {
	args := slices.Concat([]string{"-url", s.url + row.route.path, "-c", strconv.Itoa(row.callers), "-d", d.String(), "-token", s.key}, row.route.loadgen)
	out, err := exec.CommandContext(ctx, filepath.Join(r.bin, "loadgen"), args...).CombinedOutput()
	if err != nil {
		return sample{}, s.explain(fmt.Errorf("loadgen: %w: %s", err, out))
	}
	var got sample
	if json.Unmarshal(out, &got) != nil || got.PerSecond == 0 {
		return sample{}, fmt.Errorf("loadgen measured no call; lengthen -duration: %s", out)
	}
	return got, nil
}
