// Package apitest runs a whole bridge behind its routes, with no port and no binary. It works inside a testing/synctest bubble.
package apitest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"mcpbridge/api"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/wire/rawjson"
)

// URL is the address that the bridge believes it has.
const URL = "http://127.0.0.1:7557"

// Bridge keeps its settings, its state and its ledger in Dir.
type Bridge struct {
	*api.Handler
	Dir string
	// Stop ends it as a shutdown does. The end of the test does that too.
	Stop func()

	t        testing.TB
	stateDir string
	requests sync.WaitGroup
}

// Start returns once the servers have started or failed. A bridge that is started in the same folder finds the same state.
func Start(t testing.TB, dir, yaml string, servers apptest.Servers) *Bridge {
	t.Helper()
	b := Begin(t, dir, yaml, servers)
	b.App.Directory.AwaitSettled(t.Context())
	return b
}

// StartBeside starts a second bridge on this one's state, with a ledger of its own.
// A writer sleeps for a shared ledger's lock while it holds a mutex, which would stop the clock of synctest.
func (b *Bridge) StartBeside(yaml string, servers apptest.Servers) *Bridge {
	b.t.Helper()
	other := begin(b.t, b.t.TempDir(), b.stateDir, yaml, servers)
	other.App.Directory.AwaitSettled(b.t.Context())
	return other
}

// Begin is Start without the wait for the servers.
func Begin(t testing.TB, dir, yaml string, servers apptest.Servers) *Bridge {
	t.Helper()
	return begin(t, dir, filepath.Join(dir, "state"), yaml, servers)
}

func begin(t testing.TB, dir, stateDir, yaml string, servers apptest.Servers) *Bridge {
	t.Helper()
	b := &Bridge{Dir: dir, t: t, stateDir: stateDir}
	settings := b.load(yaml)
	var opened app.Closers
	parts, err := app.OpenParts(settings, slog.New(slog.DiscardHandler), &opened)
	b.check(err)
	parts.Connector, parts.Cores, parts.Lists, parts.URL = servers, nil, nil, URL
	parts.Storage, err = app.InStateFolder(t.Context(), settings, &opened)
	b.check(err)
	b.Handler, err = api.NewHandler(t.Context(), settings, parts, &opened)
	b.check(err)
	b.Stop = sync.OnceFunc(func() {
		b.App.Close()
		b.EndStreams()
		opened.Close()
	})
	t.Cleanup(b.requests.Wait) // so that none writes to the folder while it is removed
	t.Cleanup(b.Stop)
	return b
}

func (b *Bridge) load(yaml string) *config.Settings {
	const placed = "stateDir: %q\naudit: {path: %q}\n%s"
	yaml = fmt.Sprintf(placed, b.stateDir, filepath.Join(b.Dir, "ledger.jsonl"), yaml)
	return apptest.Load(b.t, filepath.Join(b.Dir, "bridge.yaml"), yaml)
}

// Reload gives it new settings, as SIGHUP does.
func (b *Bridge) Reload(yaml string) {
	b.t.Helper()
	settings, _, err := load.Reload(b.App.Directory.Settings(), b.load(yaml))
	b.check(err)
	b.check(b.Apply(settings))
}

func (b *Bridge) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Client sends its headers with each request.
type Client struct {
	Bridge  *Bridge
	Headers []string
}

// As returns a client with a bearer token. Each header is "Name: value".
func (b *Bridge) As(token string, headers ...string) Client {
	return Client{b, append([]string{"Authorization: Bearer " + token}, headers...)}
}

// Do returns the whole reply.
func (c Client) Do(method, path, body string, headers ...string) *Reply {
	reply := c.Go(method, path, body, headers...)
	<-reply.done
	return reply
}

// Open returns once the reply has ended, or waits for something.
func (c Client) Open(method, path, body string, headers ...string) *Reply {
	reply := c.Go(method, path, body, headers...)
	synctest.Wait()
	return reply
}

// Go returns at once.
func (c Client) Go(method, path, body string, headers ...string) *Reply {
	ctx, leave := context.WithCancel(c.Bridge.t.Context())
	request := httptest.NewRequestWithContext(ctx, method, URL+path, strings.NewReader(body))
	request.RequestURI, request.RemoteAddr = path, "127.0.0.1:1"
	for _, header := range append(headers, c.Headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	reply := &Reply{Leave: leave, t: c.Bridge.t, what: method + " " + path, done: make(chan struct{})}
	reply.recording.recorder = httptest.NewRecorder()
	c.Bridge.requests.Go(func() {
		defer close(reply.done)
		c.Bridge.ServeHTTP(&reply.recording, request)
	})
	return reply
}

// Reply is what has been written so far.
type Reply struct {
	// Leave ends the request, as a client does that disconnects.
	Leave func()

	t         testing.TB
	what      string
	recording recording
	done      chan struct{}
}

// Status is the reply's code.
func (r *Reply) Status() int {
	r.recording.mu.Lock()
	defer r.recording.mu.Unlock()
	return r.recording.recorder.Code
}

// Body is the reply's text.
func (r *Reply) Body() string {
	r.recording.mu.Lock()
	defer r.recording.mu.Unlock()
	return r.recording.recorder.Body.String()
}

// HasEnded reports whether the handler has returned.
func (r *Reply) HasEnded() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// Header is one of the reply's.
func (r *Reply) Header(name string) string { return r.recording.Header().Get(name) }

// Text is the string at a path in a JSON reply.
func (r *Reply) Text(path ...string) string {
	return rawjson.String(rawjson.Get([]byte(r.Body()), path...))
}

// Want ends the test unless the reply has a status and holds each text.
func (r *Reply) Want(status int, texts ...string) *Reply {
	r.t.Helper()
	if r.Status() != status {
		r.t.Fatalf("%s: status %d, want %d: %s", r.what, r.Status(), status, r.Body())
	}
	for _, text := range texts {
		if !strings.Contains(r.Body(), text) {
			r.t.Fatalf("%s: %s lacks %s", r.what, r.Body(), text)
		}
	}
	return r
}

// recording is a ResponseRecorder that can be read while it is written.
type recording struct {
	mu       sync.Mutex
	recorder *httptest.ResponseRecorder
}

func (r *recording) Header() http.Header { return r.recorder.Header() }

func (r *recording) Flush() {}

func (r *recording) WriteHeader(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder.WriteHeader(status)
}

func (r *recording) Write(chunk []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recorder.Write(chunk)
}
