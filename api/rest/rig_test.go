package rest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

const (
	adminToken = "the-admins-own-token"
	background = "Prefer: respond-async"
)

// rig is a bridge with user tokens, whose servers a and b have the tools echo, find and blocks.
type rig struct {
	*apitest.Bridge
	t        *testing.T
	settings string
	servers  apptest.Servers
}

// run takes more keys for the server a, and more settings.
func run(t *testing.T, serverKeys, settings string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, servers: apptest.Servers{}, settings: fmt.Sprintf(`
auth: {keys: true, userTokens: true, adminToken: %s}
servers:
  a: {command: COMMAND, spare: false, args: ["${userDir}"], %s}
  b: {command: COMMAND, spare: false}
%s`, adminToken, serverKeys, settings)}
		for _, name := range []string{"a", "b"} {
			server := servertest.New(mcp.LatestHandshake)
			server.Tool("echo", servertest.Echo)
			server.Tool("find", servertest.Echo)
			server.Tool("blocks", servertest.Blocks)
			server.Tool("image", func(context.Context, *servertest.Call) (string, error) {
				return `{"content":[{"type":"image","mimeType":"image/png","data":"aGk="}]}`, nil
			})
			r.servers[name] = server
		}
		r.Bridge = apitest.Start(t, t.TempDir(), r.settings, r.servers)
		test(r)
	})
}

func (r *rig) restart() {
	r.Stop()
	r.Bridge = apitest.Start(r.t, r.Dir, r.settings, r.servers)
}

func (r *rig) admin() apitest.Client { return r.As(adminToken) }

// ann returns a client with a token of the given terms, which start with a comma.
func (r *rig) ann(terms string) apitest.Client {
	return r.As(r.admin().Do("POST", "/v1/tokens", `{"user": "ann"`+terms+`}`).Want(200).Text("token"))
}

func (r *rig) key(terms string) string {
	return r.admin().Do("POST", "/v1/mcp/keys", `{"name": "k", `+terms+`}`).Want(200).Text("key")
}

// start returns the path of a background call that has ended or waits.
func start(client apitest.Client, tool, arguments string, headers ...string) string {
	path := client.Do("POST", "/tools/"+tool, arguments, append(headers, background)...).Want(202).Header("Location")
	synctest.Wait()
	return path
}

func (r *rig) runsOfA() int { return len(r.servers["a"].Requests(mcp.CallTool)) }

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(text)
}

func (r *rig) wantNot(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			r.t.Errorf("%q is in %.2000q", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
