package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mcpbridge/bridge/process"
)

const (
	startTimeout = 30 * time.Second
	keptLogLines = 20
)

// server is a running target.
type server struct {
	url     string
	dir     string
	key     string // the API key of a gated target
	process *process.Process
	log     []string // safe to read once the process has ended
}

func (r *rig) start(ctx context.Context, t *target) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &server{url: "http://127.0.0.1:" + port}
	if s.dir, err = os.MkdirTemp(r.bin, "run-"); err != nil {
		return nil, err
	}
	adminToken := rand.Text()
	if t.gated {
		if err := os.WriteFile(filepath.Join(s.dir, "bridge.yaml"), fmt.Appendf(nil, gatedSettings, adminToken), 0o600); err != nil {
			return nil, err
		}
	}
	spec := process.Spec{
		Command: filepath.Join(r.bin, path.Base(t.program)),
		Dir:     r.bin,
		// The bridge is measured with its default settings, whatever this shell sets.
		Env: slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BRIDGE_") || strings.HasPrefix(v, "OTEL_") }),
		Stderr: func(line string) {
			s.log = append(s.log[max(0, len(s.log)+1-keptLogLines):], line)
		},
	}
	fill := strings.NewReplacer("{port}", port, "{bin}", r.bin, "{dir}", s.dir)
	for _, arg := range t.args {
		spec.Args = append(spec.Args, fill.Replace(arg))
	}
	if s.process, err = r.launcher.Start(spec); err != nil {
		return nil, err
	}
	if err = s.awaitReady(ctx, t); err == nil && t.gated {
		err = s.prepareGates(ctx, adminToken)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *server) awaitReady(ctx context.Context, t *target) error {
	ctx, exited := context.WithCancelCause(ctx)
	go func() { exited(s.process.Wait()) }()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+t.ready, nil)
	if err != nil {
		return err
	}
	probe.Close = true
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if reply, err := http.DefaultClient.Do(probe); err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode == t.readyStatus {
				return nil
			}
		}
	}
	return fmt.Errorf("GET %s never answered %d: %w", t.ready, t.readyStatus, context.Cause(ctx))
}

// stop signals the server first, since no target ends when its stdin does.
func (s *server) stop() {
	if p, err := os.FindProcess(s.process.PID()); err == nil {
		_ = p.Signal(syscall.SIGTERM)
		_ = p.Release()
	}
	s.process.Close()
	_ = os.RemoveAll(s.dir)
}

// explain ends the server and adds its last words to err.
func (s *server) explain(err error) error {
	s.process.Close()
	return fmt.Errorf("%w\n%s", err, strings.Join(s.log, "\n"))
}

func freePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}
