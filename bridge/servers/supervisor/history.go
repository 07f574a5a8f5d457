package supervisor

import (
	"regexp"
	"sync"
	"sync/atomic"

	"mcpbridge/bridge/servers/instance"
)

var digits = regexp.MustCompile(`\d+`)

// history is what has happened to any of a server's processes, for the operator. It is safe for concurrent use.
type history struct {
	wantsAccount atomic.Bool

	mu       sync.Mutex
	restarts int
	last     instance.Failure
	// logged is the failure to start that the log has been told of.
	logged string
}

func (h *history) read() (restarts int, last instance.Failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.restarts, h.last
}

// fail reports whether the failure is news. Times and ports make no difference.
func (h *history) fail(failure instance.Failure) (isNews bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.last = failure
	if failure.Crashed {
		return true
	}
	text := digits.ReplaceAllString(failure.Reason+failure.Explanation, "")
	isNews = text != h.logged
	h.logged = text
	return isNews
}

func (h *history) retry() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.restarts++
}

// restart is the operator's, who wants to hear of a failure again.
func (h *history) restart() {
	h.retry()
	h.succeed()
}

func (h *history) succeed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logged = ""
}
