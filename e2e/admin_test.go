package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

const statusMarkup = "<img src=x onerror=alert(1)>"

func adminDataPaths() []string {
	return []string{"/metrics", "/api/v1/status", "/api/v1/servers", "/api/v1/users", "/api/v1/stats", "/api/v1/audit"}
}

func adminListenerURL(t *testing.T, b *h.Bridge) (url string) {
	h.Eventually(t, "the admin listener's address", func() bool {
		if match := regexp.MustCompile(`admin listener is at (https?://[\d.]+:\d+)`).FindStringSubmatch(b.Logs()); match != nil {
			url = match[1]
		}
		return url != ""
	})
	return url
}

// monitoredBridge has made five calls: two good ones, a failed, a denied and an unknown one.
func monitoredBridge(t *testing.T, token string, args ...string) (*h.Bridge, *h.Client) {
	config := h.Config(t, M{
		"policy": []M{{"name": "no-etc", "when": `tool == "echo" && args.text.startsWith("/etc")`}},
		"audit":  M{"path": filepath.Join(t.TempDir(), "audit.jsonl")},
	})
	b := h.Wrap(t, h.Fault(t), append(args, "--config", config, "--admin-listen", "127.0.0.1:0")...)
	caller := b.Client
	if token != "" {
		caller = b.As(token)
	}
	caller.Call("echo", M{"text": "a private argument"})
	caller.Call("stderr", M{"text": statusMarkup, "bytes": len(statusMarkup)})
	caller.Post("/tools/fail", M{})
	caller.Post("/tools/echo", M{"text": "/etc/passwd"}).Want(403)
	caller.Post("/mcp", h.ToolCall(1, statusMarkup, M{}), h.AcceptMCP)
	return b, h.NewClient(t, adminListenerURL(t, b))
}

func TestAdminListenerReportsServersCountersAndTheLedger(t *testing.T) {
	t.Parallel()
	_, admin := monitoredBridge(t, "")
	admin.Get("/api/v1/status").Want(200).Is("status", "healthy").Is("servers", 1).Is("audit", "on")
	h.Eventually(t, "the server's stderr", func() bool { return strings.Contains(admin.Get("/api/v1/servers").Body, "end of the flood") })
	server := admin.Get("/api/v1/servers").Is("servers.0.state", "ready").Str("servers.0.name")
	admin.Get("/api/v1/stats").Is("totals", M{"calls": 5, "denied": 2, "failed": 1, "flagged": 0})

	metrics := admin.Get("/metrics").Want(200).Body
	h.Contains(t, metrics, `bridge_tool_calls_total{decision="allow",outcome="ok",rule="",server="`+server+`",tool="echo"} 1`,
		`no-etc",server="`+server+`",tool="echo"} 1`, `bridge_call_duration_seconds_count{server="`+server+`"} 3`)
	if runtime.GOOS == "linux" {
		h.Contains(t, metrics, "\nprocess_open_fds ")
	}
	h.Lacks(t, metrics, "onerror") // a name that a caller made up is never a label

	h.Lacks(t, admin.Get("/api/v1/audit").Is("entries.0.seq", 1).Has("entries.4.hash").Raw, "a private argument")
	admin.Get("/api/v1/audit?limit=2").Is("entries.0.seq", 4).Is("entries.0.decision", "deny")
	admin.Get("/api/v1/audit?after=4").Is("entries.0.seq", 5).Omits("entries.1")
	for _, query := range []string{"limit=0", "limit=1001", "limit=x", "after=-1"} {
		admin.Get("/api/v1/audit?"+query).Problem(400, "bad_request", query[:5])
	}
	admin.Post("/api/v1/status", M{}).Problem(405, "method_not_allowed", "read-only")
	admin.Get("/tools").Problem(404, "not_found")
	page := admin.Get("/").Want(200).WantHeader("X-Content-Type-Options", "nosniff").WantHeader("X-Frame-Options", "DENY")
	h.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'")
}

func TestAdminListenerKeepsOutWebPagesAndFollowsTheAdminToken(t *testing.T) {
	t.Parallel()
	needUnix(t)
	const first, second, user = "the-first-admin-token", "the-second-admin-token", "an-ordinary-callers-token"
	config := h.Config(t, M{"log": M{"level": "info"}})
	b := h.Wrap(t, h.Fault(t), "--config", config, "--admin-listen", "127.0.0.1:0")
	admin := h.NewClient(t, adminListenerURL(t, b))
	admin.Get("/api/v1/audit").Is("", M{"enabled": false, "entries": []any{}})
	for _, path := range append(adminDataPaths(), "/") {
		admin.Get(path, "Origin: "+admin.URL).Want(200)
		admin.Get(path, "Host: rebound.example").Problem(403, "forbidden", "rebound.example")
		admin.Get(path, "Origin: "+b.URL).Problem(403, "forbidden", "origin")
	}
	for _, token := range []string{first, second} {
		h.Write(t, config, M{"auth": M{"token": user, "adminToken": token}})
		b.Signal(syscall.SIGHUP)
		h.Eventually(t, "the new token", func() bool {
			return admin.Get("/metrics").Status == 401 && admin.As(token).Get("/metrics").Status == 200
		})
	}
	admin.Get("/").Want(200)
	for _, path := range adminDataPaths() {
		admin.Get(path, "Cookie: access_token="+second).Problem(401, "unauthorized").WantHeader("WWW-Authenticate", "Bearer")
		admin.As(first).Get(path).Problem(401, "unauthorized")
		admin.As(user).Get(path).Problem(403, "forbidden", "admin")
		h.Lacks(t, admin.As(second).Get(path, "Host: status.example").Want(200).Body, first, second, user)
	}
}

func TestAdminListenerBeyondLoopbackUsesTLSAndClosesWithoutItsToken(t *testing.T) {
	t.Parallel()
	needUnix(t)
	const token, user = "the-remote-admins-token", "an-ordinary-callers-token"
	cert, key := selfSigned(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(cert))
	config := h.Config(t, M{"auth": M{"token": user, "adminToken": token}})
	b := h.Launch(t, h.Options{Args: []string{"--demo", "--config", config, "--admin-listen", "0.0.0.0:0",
		"--tls-cert", h.File(t, "cert.pem", cert), "--tls-key", h.File(t, "key.pem", key)}})
	url := adminListenerURL(t, b)
	h.Contains(t, url, "https://")
	client := &http.Client{
		Timeout: h.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
	answers := func(status int) func() bool {
		return func() bool {
			reply, err := client.Get(url + "/api/v1/servers")
			h.Check(t, err)
			h.Check(t, reply.Body.Close())
			return reply.StatusCode == status
		}
	}
	h.Eventually(t, "a request for the token", answers(401))
	h.Write(t, config, M{"auth": M{"token": user}})
	b.Signal(syscall.SIGHUP)
	h.Eventually(t, "the listener to close", answers(403))
}

func TestABadAdminAddressIsToldAtOnce(t *testing.T) {
	t.Parallel()
	taken := holdPort(t)
	for address, cause := range map[string]string{
		taken.Addr().String(): "already in use", "0.0.0.0:0": "--admin-token", ":0": "--admin-token", "7558": "a host and a port",
	} {
		h.Run(t, "serve", "--demo", "--port", "0", "--admin-listen", address).Fails("--admin-listen", cause)
	}
}

func TestStatusPageWorksInABrowser(t *testing.T) {
	t.Parallel()
	const token = "a-token-for-the-status-page"
	chromium, node := findChromium(t), h.Node(t)
	b, admin := monitoredBridge(t, token, "--admin-token", token)
	script := h.Root("api", "admin", "testdata", "browser.mjs")
	h.Exec(t, []string{node, script, chromium, admin.URL, b.URL, token, statusMarkup, strconv.Itoa(b.PID())}).Want(0)
}
