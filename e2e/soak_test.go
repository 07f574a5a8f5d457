//go:build linux

package e2e

import (
	"context"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

const (
	soakCallers = 32
	soakStreams = 4
	// soakRetention lets what is kept on purpose expire soon after the last call, so that the heap can be compared with its start.
	soakRetention = 30 * time.Second
	// soakSteady is never harmed, so its calls may not fail. Reloads replace it, which no caller may notice.
	soakSteady = "steady"
)

// soakCall is what is known of one call, whose number is in its mark.
type soakCall struct {
	outcome soakOutcome
	way     string
	// announced counts its tool_result events.
	announced atomic.Int32
}

type soakOutcome string

const (
	soakAnswered soakOutcome = "answered"
	soakFailed   soakOutcome = "failed"
	soakRefused  soakOutcome = "refused"
	soakLeft     soakOutcome = "left"
)

type soak struct {
	t                   *testing.T
	b                   *h.Bridge
	web                 *http.Client
	seed                uint64
	config, marks, pids string
	calls               []soakCall
	next, faults        atomic.Int64
	// stalling holds the clients that stall in the background.
	stalling sync.WaitGroup
}

// TestSoak takes its size from SOAK_CALLS. SOAK_SEED fixes each call's way and server, and the order of the faults.
func TestSoak(t *testing.T) {
	t.Parallel()
	s := startSoak(t, soakSetting(t, "SOAK_CALLS", 20_000), soakSetting(t, "SOAK_SEED", 1))
	before, began := settledUsage(t, s.b), time.Now()

	listening, stopListening := context.WithCancel(t.Context())
	var callers, listeners sync.WaitGroup
	defer func() {
		s.next.Store(int64(len(s.calls)))
		stopListening()
		callers.Wait()
		s.stalling.Wait()
		listeners.Wait()
	}()
	for stream := range soakStreams {
		listeners.Go(func() { s.listen(listening, stream) })
	}
	for range soakCallers {
		callers.Go(s.keepCalling)
	}
	callers.Go(s.keepFreezing)
	harms := s.keepHarming()
	callers.Wait()
	s.stalling.Wait()
	t.Logf("seed %d: %d calls in %s; harms: %v", s.seed, len(s.calls), time.Since(began).Round(time.Second), harms)
	if t.Failed() {
		return
	}
	wantEqual(t, "the kinds of harm that were done", len(harms), 3)
	s.checkAnnouncements()
	stopListening()
	listeners.Wait()
	s.web.CloseIdleConnections()
	s.checkUsage(before)
	s.checkRuns()
}

func soakSetting(t *testing.T, name string, fallback int) int {
	if os.Getenv(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil || n < 0 {
		t.Fatalf("%s must be a whole number, and is %q", name, os.Getenv(name))
	}
	return n
}

func startSoak(t *testing.T, calls, seed int) *soak {
	s := &soak{
		t: t, seed: uint64(seed), calls: make([]soakCall, calls),
		marks: filepath.Join(t.TempDir(), "marks"), pids: newPIDFile(t),
		web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * soakCallers, DisableCompression: true}},
	}
	s.config = h.Config(t, s.settings(0))
	s.b = h.Start(t, "--config", s.config)
	s.awaitServers()
	return s
}

// settings differ by edition in the two servers that a reload replaces.
func (s *soak) settings(edition int) M {
	server := func(keys M, flags ...string) M {
		return h.Server(h.Fault(s.t, append(flags, "-mark-file", s.marks, "-pid-file", s.pids)...), keys)
	}
	changed := M{"env": M{"EDITION": strconv.Itoa(edition)}}
	return M{"maxRetention": soakRetention.String(), "mcpServers": M{
		soakSteady: server(changed),
		"older":    server(nil),
		"newer":    server(changed, "-library", "newer", "-stateless"),
		"frozen":   server(M{"callTimeout": "1s"}),
	}}
}

func (s *soak) awaitServers() {
	for _, name := range []string{soakSteady, "older", "newer", "frozen"} {
		s.b.WaitState(name, "ready")
	}
}

func (s *soak) running() bool { return s.next.Load() < int64(len(s.calls)) && !s.t.Failed() }

// dice depend only on the seed and n, whichever caller throws them.
func (s *soak) dice(n int) *rand.Rand { return rand.New(rand.NewPCG(s.seed, uint64(n))) }

// fault fails the test from any goroutine, and reports only the first few.
func (s *soak) fault(format string, args ...any) {
	if s.faults.Add(1) <= 10 {
		s.t.Errorf(format, args...)
	}
}

// checkRuns compares what callers were told with what the servers recorded.
func (s *soak) checkRuns() {
	recorded, err := os.ReadFile(s.marks)
	h.Check(s.t, err)
	runs := make([]int, len(s.calls))
	for line := range strings.Lines(string(recorded)) {
		for n := range soakMarksIn(line) {
			runs[n]++
		}
	}
	outcomes := map[soakOutcome]int{}
	for n := range s.calls {
		c := &s.calls[n]
		outcomes[c.outcome]++
		if runs[n] > 1 || c.outcome == soakAnswered && runs[n] == 0 || c.outcome == soakRefused && runs[n] > 0 {
			s.fault("call %d (%s) was %s, and ran %d times", n, c.way, c.outcome, runs[n])
		}
	}
	s.t.Logf("outcomes: %v", outcomes)
	if outcomes[soakFailed] == 0 {
		s.t.Errorf("no kill caught a call in flight, so the run proves little: raise SOAK_CALLS")
	}
	if outcomes[soakAnswered] < len(s.calls)*8/10 {
		s.t.Errorf("fewer than 80%% of the calls were answered")
	}
}
