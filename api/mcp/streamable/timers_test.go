package streamable

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/sse"
)

func annsRequest(t *testing.T, header, value string) (*httpRequest, *httptest.ResponseRecorder) {
	written := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", nil)
	request.Header.Set(header, value)
	return &httpRequest{Writer: written, HTTP: request, Caller: new(apptest.User("ann"))}, written
}

func TestASilentResponseBecomesAStreamWithKeepalivesIfTheClientTakesOne(t *testing.T) {
	const reply = `{"jsonrpc":"2.0","id":1,"result":{}}`
	for _, c := range []struct {
		accept string
		takes  time.Duration
		want   string
	}{
		{"text/event-stream", 13 * time.Second, reply},
		{"text/event-stream", 31 * time.Second, ": keepalive\n\n: keepalive\n\nevent: message\ndata: " + reply},
		{"application/json", time.Hour, reply},
	} {
		synctest.Test(t, func(t *testing.T) {
			request, written := annsRequest(t, "Accept", c.accept)
			response := newResponse(request, nil)
			time.Sleep(c.takes)
			err := response.finish([]byte("1"), methods.Reply{Result: []byte("{}")})
			time.Sleep(time.Minute) // nothing may follow the reply
			if got := strings.TrimSpace(written.Body.String()); err != nil || got != c.want {
				t.Errorf("%s after %s: got %q, %v", c.accept, c.takes, got, err)
			}
		})
	}
}

type sessionTable struct {
	*testing.T
	sessions *sessions
	server   *methods.Server
}

func withSessionTable(t *testing.T, yaml string, test func(sessionTable)) {
	synctest.Test(t, func(t *testing.T) {
		running := apptest.Start(t, "servers: {}\n"+yaml, nil)
		table := newSessions(running.Directory, sse.NewBuffer(sse.DefaultLimits()))
		defer table.closeAll()
		test(sessionTable{t, table, methods.NewServer(running)})
	})
}

func (t sessionTable) open() string {
	t.Helper()
	hello := &methods.Request{Caller: apptest.User("ann")}
	hello.Caller.Principal.Sole = true
	opened, _ := t.server.Initialize(t.Context(), hello, func(id string) methods.Outlet { return standalone{t.sessions.backlog, id} })
	if err := t.sessions.add(opened, &hello.Caller, ""); err != nil {
		t.Fatal(err)
	}
	return opened.ID
}

func (t sessionTable) use(id string) *session {
	t.Helper()
	request, _ := annsRequest(t.T, mcp.HeaderSession, id)
	session, err := t.sessions.use(request)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func (t sessionTable) wantOpenAfter(pause time.Duration, want int) {
	t.Helper()
	time.Sleep(pause)
	synctest.Wait()
	if got := t.sessions.count(); got != want {
		t.Errorf("%d sessions are open, want %d", got, want)
	}
}

func TestASessionEndsOnceItHasBeenUnusedForTheTimeout(t *testing.T) {
	withSessionTable(t, "sessionTimeout: 10m", func(t sessionTable) {
		t.open()
		busy := t.use(t.open())
		t.wantOpenAfter(10*time.Minute-time.Second, 2)
		t.wantOpenAfter(time.Second, 1)
		t.wantOpenAfter(65*time.Minute, 1)
		busy.release()
		t.wantOpenAfter(10*time.Minute-time.Second, 1)
		t.wantOpenAfter(time.Second, 0)
	})
}

func TestAFullTableEvictsItsLongestUnusedSessionAfterAMinute(t *testing.T) {
	withSessionTable(t, "maxSessions: 3", func(t sessionTable) {
		busy := t.use(t.open())
		t.open()
		time.Sleep(time.Second)
		newest := t.open()
		time.Sleep(58 * time.Second)
		if t.sessions.makeRoom(share.Claimant{Sole: true}) {
			t.Error("a session was ended within the minute")
		}
		time.Sleep(time.Minute)
		if !t.sessions.makeRoom(share.Claimant{Sole: true}) {
			t.Error("no session was ended")
		}
		t.wantOpenAfter(0, 2)
		t.use(busy.ID)
		t.use(newest)
	})
}
