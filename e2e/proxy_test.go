package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// nginxConfig strips a prefix and leaves buffering, timeouts and headers at their defaults.
const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server { listen %s; location /tools-api/ { proxy_pass %s/; } }
}`

// startNginx gives a client of the prefix under which nginx serves the bridge that start returns.
func startNginx(t *testing.T, start func(publicURL string) *h.Bridge) *h.Client {
	t.Helper()
	nginx := h.Program(t, "nginx")
	reserved := holdPort(t)
	address := reserved.Addr().String()
	public := "http://" + address + "/tools-api"
	config := h.File(t, "nginx.conf", fmt.Sprintf(nginxConfig, address, start(public).URL))
	h.Check(t, reserved.Close())
	h.Spawn(t, h.Options{Args: []string{nginx, "-e", "stderr", "-p", filepath.Dir(config), "-c", config}})
	c := h.NewClient(t, public)
	h.Eventually(t, "nginx to answer", func() bool {
		reply, err := c.Go("GET", "/health", nil).Result()
		return err == nil && reply.Status == 200
	})
	return c
}

// followLink resolves a link as a browser would, and gives its path below the prefix.
func followLink(t *testing.T, c *h.Client, from, link string) string {
	t.Helper()
	base, err := url.Parse(c.URL + from)
	h.Check(t, err)
	target, err := base.Parse(link)
	h.Check(t, err)
	path, inside := strings.CutPrefix(target.String(), c.URL)
	if !inside {
		t.Fatalf("%q on %s leads to %s, outside the prefix", link, from, target)
	}
	return path
}

func TestBehindNginxWithAPathPrefix(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]func(string) M{
		"with publicUrl": func(public string) M { return M{"publicUrl": public} },
		"without it":     func(string) M { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startNginx(t, func(public string) *h.Bridge { return serveFault(t, settings(public)) })

			links := regexp.MustCompile(`<(?:script|link)[^>]* (?:src|href)="([^":]+(?:://[^"]+)?)"`)
			for _, page := range []string{"/docs", "/redoc"} {
				found := links.FindAllStringSubmatch(c.Get(page).Want(200).Body, -1)
				wantEqual(t, page+" loads assets", len(found) > 0, true)
				for _, link := range found {
					c.Get(followLink(t, c, page, link[1])).Want(200)
				}
			}
			base := followLink(t, c, "/openapi.json", c.Get("/openapi.json").Want(200).Str("servers.0.url"))
			c.Post(strings.TrimSuffix(base, "/")+"/tools/echo", M{"text": "found"}).Want(200).Says("found")

			// Progress arrives while the calls are still held, so nothing waits in nginx's buffer.
			gate, events := newLatch(t), c.Events("proxied")
			args := M{"steps": 1, "until": string(gate), "text": "through"}
			call := c.Go("POST", "/tools/work", args, "X-Connection-Id: proxied")
			events.Type("progress")
			rpc := c.Session().Stream("POST", "/mcp", h.ToolCall(1, "work", args, "p"))
			rpc.Until("method", "notifications/progress")
			gate.open(t)
			call.Wait().Want(200).Says("through")
			events.Type("tool_result")
			rpc.Until("id", 1).Is("result.content.0.text", "through")
		})
	}
}
