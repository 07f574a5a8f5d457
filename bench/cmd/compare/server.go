package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mcpbridge/bridge/connect/process"
)

const (
	startTimeout = 30 * time.Second
	keptLogLines = 20
)

// server is a running target.
type server struct {
	url, address string
	// began is just before the program was run.
	began   time.Time
	process *process.Process
	// log is safe to read once the process has ended.
	log []string
}

// start runs a target and returns once it listens. With no state folder given, it gets a new one.
func (r *rig) start(ctx context.Context, t target, state string) (*server, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &server{url: "http://127.0.0.1:" + port, address: "127.0.0.1:" + port}
	variables := map[string]string{"PORT": port, "SERVER": filepath.Join(r.bin, "fastecho"), "STATE": cmp.Or(state, r.newFolder())}
	spec := process.Spec{Command: t.command[0], Args: slices.Clone(t.command[1:]), Dir: r.bin, Env: environment()}
	for name, value := range variables {
		for i := range spec.Args {
			spec.Args[i] = strings.ReplaceAll(spec.Args[i], "$"+name, value)
		}
	}
	spec.Stderr = func(line string) { s.log = append(s.log[max(0, len(s.log)+1-keptLogLines):], line) }
	s.began = time.Now()
	s.process, err = r.launcher.Start(spec)
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, s.process.Stdout()) }() // a full pipe would stall a peer that logs
	if err := s.awaitListening(ctx); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

// environment has everything measured with its default settings, whatever this shell sets.
func environment() []string {
	setting := regexp.MustCompile(`^(BRIDGE_|OTEL_|(GOGC|GOMEMLIMIT|AUTOMEMLIMIT|GOMAXPROCS|GODEBUG|PYTHONDONTWRITEBYTECODE)=)`)
	return slices.DeleteFunc(os.Environ(), setting.MatchString)
}

func (r *rig) newFolder() string { return filepath.Join(r.bin, rand.Text()) }

// ask makes a request that must succeed, and decodes its reply.
func (s *server) ask(ctx context.Context, method, path, token, body string, reply any) error {
	text, err := s.send(ctx, method, path, bearer(token), body)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, reply)
}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// send makes a request that must succeed, and returns its reply.
func (s *server) send(ctx context.Context, method, path string, header http.Header, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s gave %d: %.300s", path, response.StatusCode, text)
	}
	return text, err
}

// awaitListening polls often, since the time to start is measured through it.
func (s *server) awaitListening(ctx context.Context) error {
	ctx, exited := context.WithCancelCause(ctx)
	go func() { exited(s.process.Wait()) }()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for ctx.Err() == nil {
		if conn, err := net.DialTimeout("tcp", s.address, startTimeout); err == nil {
			return conn.Close()
		}
		time.Sleep(200 * time.Microsecond)
	}
	return fmt.Errorf("nothing listened on %s: %w", s.address, context.Cause(ctx))
}

// stop signals the server first, since no target ends when its stdin does.
func (s *server) stop() {
	if p, err := os.FindProcess(s.process.PID()); err == nil {
		_ = p.Signal(syscall.SIGTERM)
		_ = p.Release()
	}
	s.process.Close()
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
