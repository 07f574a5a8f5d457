// Package harness builds the bridge, runs it as a process and talks to it over the network.
//
// A helper fails the test itself, so call it from the test's goroutine; Client.Go runs a request
// in the background. Headers are written "Name: value". A body is sent as it is when it is a
// string or bytes, and as JSON otherwise.
package harness

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test uses it up.
const Patience = 60 * time.Second

// M is a JSON or YAML object.
type M = map[string]any

// run is what one test binary's tests share, and Main clears away.
var run struct {
	sync.Mutex
	dir    string
	shared []*Process
}

// Main runs a package's tests. Call it from TestMain.
func Main(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores. A -parallel flag still wins.
	_ = flag.Set("test.parallel", "8")
	dir, err := os.MkdirTemp("", "bridge-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	run.dir = dir
	code := m.Run()
	for _, p := range run.shared {
		if err := p.finish(); err != nil {
			fmt.Fprintf(os.Stderr, "FAIL: a shared bridge %v\n%s", err, p.Logs())
			code = 1
		}
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Eventually polls until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	Within(t, Patience, what, done)
}

// Within is Eventually for a behaviour whose time limit is itself promised.
func Within(t testing.TB, limit time.Duration, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", limit, what)
		}
		time.Sleep(pause)
	}
}
