package servertest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpbridge/bridge/wait"
)

// Notes is a file that each process loads at its start, and writes back whole. A process that has missed a write undoes it.
type Notes struct {
	// Takes is how long a write takes.
	Takes time.Duration

	mu     sync.Mutex
	saved  []string
	loaded map[*Process][]string
}

// Load is for Server.OnLaunch.
func (n *Notes) Load(process *Process) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.loaded == nil {
		n.loaded = map[*Process][]string{}
	}
	n.loaded[process] = slices.Clone(n.saved)
}

// Add is a tool that adds its argument "note".
func (n *Notes) Add(ctx context.Context, call *Call) (string, error) {
	if err := wait.Sleep(ctx, n.Takes); err != nil {
		return "", err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.loaded[call.Process] = append(n.loaded[call.Process], call.Text("arguments", "note"))
	n.saved = slices.Clone(n.loaded[call.Process])
	return Text("added"), nil
}

// String gives the saved notes, sorted.
func (n *Notes) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(slices.Sorted(slices.Values(n.saved)), " ")
}
