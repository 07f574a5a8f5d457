package harness

import (
	"crypto/tls"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var announcement = regexp.MustCompile(`MCP Bridge is at (https?://[^\s"/]+:\d+)`)

// Bridge is a running `bridge serve`, and a client of it with no credential.
type Bridge struct {
	*Process
	*Client
}

// Start runs `bridge serve --port 0 ARGS` and waits until /health answers 200.
func Start(t testing.TB, args ...string) *Bridge {
	t.Helper()
	return Launch(t, Options{Args: args}).Ready()
}

// Serve is Start with settings, given as YAML text or as an M.
func Serve(t testing.TB, settings any, args ...string) *Bridge {
	t.Helper()
	return Start(t, append([]string{"--config", Config(t, settings)}, args...)...)
}

// Wrap is Start with one server's command line, whose tools keep their names.
func Wrap(t testing.TB, command []string, args ...string) *Bridge {
	t.Helper()
	return Start(t, slices.Concat(args, []string{"--"}, command)...)
}

// Launch runs `bridge serve --port 0 ARGS` and waits only until it tells its address.
func Launch(t testing.TB, o Options) *Bridge {
	t.Helper()
	return attach(t, Spawn(t, serving(t, o)))
}

// Shared gives a function that starts one bridge on first use, for all tests that change nothing in it.
// The bridge outlives the test that args is given, so args must not use that test's TempDir.
func Shared(args func(testing.TB) []string) func(testing.TB) *Bridge {
	var mu sync.Mutex
	var p *Process
	return func(t testing.TB) *Bridge {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if p == nil {
			p = spawn(t, serving(t, Options{Args: args(t)}))
			run.Lock()
			run.shared = append(run.shared, p)
			run.Unlock()
		}
		return attach(t, p).Ready()
	}
}

// Ready waits until /health answers 200.
func (b *Bridge) Ready() *Bridge {
	b.t.Helper()
	Eventually(b.t, "/health to answer 200", func() bool { return b.Get("/health").Status == http.StatusOK })
	return b
}

// WaitLog waits until the log holds a text.
func (b *Bridge) WaitLog(text string) {
	b.t.Helper()
	Eventually(b.t, "the log to say "+text, func() bool { return strings.Contains(b.Logs(), text) })
}

func serving(t testing.TB, o Options) Options {
	t.Helper()
	o.Args = append([]string{bridgeBinary(t, raceEnabled() && !o.NoRace), "serve", "--port", "0"}, o.Args...)
	if o.Ulimit != "" {
		o.Args = append([]string{"sh", "-c", `ulimit $0 && exec "$@"`, o.Ulimit}, o.Args...)
	}
	return o
}

func attach(t testing.TB, p *Process) *Bridge {
	t.Helper()
	Eventually(t, "the bridge to tell its address", func() bool { return p.Exited() || announcement.MatchString(p.Logs()) })
	match := announcement.FindStringSubmatch(p.Logs())
	if match == nil || p.Exited() {
		t.Fatalf("the bridge exited:\n%s", tail(p.Logs(), 6000))
	}
	return &Bridge{Process: p, Client: NewClient(t, match[1])}
}

// Trust makes the client accept the certificates that config does.
func (b *Bridge) Trust(config *tls.Config) *Bridge {
	b.transport.TLSClientConfig = config
	return b
}
