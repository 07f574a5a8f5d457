package guard

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
)

var quiet = slog.New(slog.DiscardHandler)

// rig is an Echo with the guards in the server's order. A failure's reply is its detail.
type rig struct {
	*echo.Echo
	guards *Guards
	auth   *auth.Authenticator
}

func newRig(change func(*config.Settings)) *rig {
	settings := &config.Settings{MaxInflight: 2, MaxStreams: 1, MaxBody: 1 << 20}
	if change != nil {
		change(settings)
	}
	r := &rig{Echo: echo.New(), auth: auth.New(settings.Auth)}
	r.guards = New(settings, r.auth, links.New(seal.New(nil), storage.InMemory), quiet)
	r.HTTPErrorHandler = func(err error, c echo.Context) {
		failure := fault.From(err)
		_ = c.String(failure.Status(), failure.Detail)
	}
	r.Pre(Recover(quiet), TrimSlash, Headers(settings.PublicURL), r.guards.Site.Guard)
	return r
}

func (r *rig) route(path string, needs Needs, handle echo.HandlerFunc) {
	r.Any(path, handle, r.guards.For(needs)...)
}

func (r *rig) send(request *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	r.ServeHTTP(reply, request)
	return reply
}

func (r *rig) get(path string, headers ...string) *httptest.ResponseRecorder {
	return r.send(newRequest(http.MethodGet, path, nil, headers...))
}

// newRequest takes headers as "Name: value".
func newRequest(method, path string, body io.Reader, headers ...string) *http.Request {
	request := httptest.NewRequest(method, path, body)
	request.Host = "localhost:8000"
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if name == "Host" {
			request.Host = value
		}
		request.Header.Add(name, value)
	}
	return request
}

func served(c echo.Context) error { return c.String(http.StatusOK, "served") }

func want(t *testing.T, reply *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
		t.Errorf("got %d %.200q, want %d with %q", reply.Code, reply.Body, status, text)
	}
}

func wantHeader(t *testing.T, reply *httptest.ResponseRecorder, name, value string) {
	t.Helper()
	if got := reply.Header().Get(name); got != value {
		t.Errorf("%s is %q, want %q", name, got, value)
	}
}

func TestARefusalHasTheCommonHeadersToo(t *testing.T) {
	reply := newRig(nil).get("/", "Host: other.test", "X-Request-Id: mine")
	want(t, reply, 403, "host")
	wantHeader(t, reply, "X-Request-Id", "mine")
	wantHeader(t, reply, "X-Content-Type-Options", "nosniff")
	wantHeader(t, reply, "X-Frame-Options", "DENY")
	wantHeader(t, reply, "Strict-Transport-Security", "")
}

func TestAMalformedRequestIDIsReplacedByANewOne(t *testing.T) {
	r := newRig(nil)
	id := func() string { return r.get("/", "X-Request-Id: a b").Header().Get("X-Request-Id") }
	first, second := id(), id()
	if first == "a b" || first == second {
		t.Errorf("the ids are %q and %q", first, second)
	}
}

func TestHSTSFollowsTLSOrAnHTTPSPublicURL(t *testing.T) {
	proxied := newRig(func(s *config.Settings) { s.PublicURL = "https://bridge.test" })
	wantHeader(t, proxied.get("/"), "Strict-Transport-Security", "max-age=31536000")
	wantHeader(t, newRig(nil).get("https://localhost/"), "Strict-Transport-Security", "max-age=31536000")
}

func TestAParameterIsUnescapedOnceWithOrWithoutATrailingSlash(t *testing.T) {
	r := newRig(nil)
	r.route("/tools/:name", Needs{}, func(c echo.Context) error { return c.String(200, "<"+c.Param("name")+">") })
	for escaped, name := range map[string]string{"a": "a", "a%2Fb": "a/b", "a%252Fb": "a%2Fb", "a%2F": "a/", "%2F%2525": "/%25"} {
		want(t, r.get("/tools/"+escaped), 200, "<"+name+">")
		want(t, r.get("/tools/"+escaped+"/"), 200, "<"+name+">")
	}
}

func TestAPanicIsAFailureThatHidesItsCauseAndFreesItsSlot(t *testing.T) {
	r := newRig(nil)
	r.route("/", Needs{}, func(echo.Context) error { panic("a secret") })
	for range 3 {
		reply := r.get("/")
		want(t, reply, 500, "see its log")
		if strings.Contains(reply.Body.String(), "secret") {
			t.Errorf("the reply is %q", reply.Body)
		}
	}
}

func TestARequestIsCountedWithItsFinalStatusAndAStreamWithNoDuration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var status int
		var took time.Duration
		e := echo.New()
		e.Pre(Observe(func(s int, d time.Duration) { status, took = s, d }, quiet))
		e.GET("/:kind", func(c echo.Context) error {
			time.Sleep(time.Second)
			if c.Param("kind") == "failure" {
				return echo.ErrConflict
			}
			httpio.BeginStream(c.Response())
			return nil
		})
		e.ServeHTTP(httptest.NewRecorder(), newRequest("GET", "/failure", nil))
		if status != 409 || took != time.Second {
			t.Errorf("a failure counted as %d in %s", status, took)
		}
		e.ServeHTTP(httptest.NewRecorder(), newRequest("GET", "/stream", nil))
		if status != 200 || took != 0 {
			t.Errorf("a stream counted as %d in %s", status, took)
		}
	})
}

func TestHomeSeesOnlyRequestsThatWereLetIn(t *testing.T) {
	r := newRig(withToken)
	elsewhere := func(echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error { return c.String(200, Caller(c).Principal.ID+" sent "+string(Body(c))) }
	}
	r.route("/", Needs{Body: true, OwnerNode: elsewhere}, served)
	want(t, r.send(newRequest("POST", "/", strings.NewReader("{}"))), 401, "credential")
	want(t, r.send(newRequest("POST", "/", strings.NewReader("{}"), "X-Api-Key: secret")), 200, "token sent {}")
}
