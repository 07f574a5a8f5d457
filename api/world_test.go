package api_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/mcp"
)

// The rule on claims holds for nobody, unless a link has lost its token's claims.
const worldSettings = `
auth:
  token: %q
  adminToken: %q
  keys: true
  userTokens: true
  oauth: {enabled: true}
  jwt: {issuer: %q, jwksUrl: "%[3]s/keys", audience: bridge}
roles: {staff: {allow: [%q]}}
policy:
  - {name: team, when: 'principal == "sub:ann" && !has(claims.team)'}
  - {name: confirm, when: 'tool == "s__risky"', effect: ask}
servers:
  s: {command: COMMAND, cwd: "${userDir}", spare: false}
  work: {url: "https://work.invalid/mcp", oauth: {clientId: c}}
`

// world is a bridge with every kind of credential turned on.
type world struct {
	t                          *testing.T
	issuer                     *issuer
	server                     *servertest.Server
	bridge                     *apitest.Bridge
	token, adminToken, allowed string
}

func newWorld(t *testing.T, issuer *issuer) *world {
	w := &world{t: t, issuer: issuer, token: "the-first-static-token", adminToken: "the-first-admin-token", allowed: "*"}
	w.server = servertest.New(mcp.LatestHandshake)
	w.server.Tool("risky", servertest.Echo)
	w.server.Tool("image", servertest.Returns(`{"content":[{"type":"image","mimeType":"image/png","data":"aGk="}]}`))
	w.server.Tool("ticks", func(ctx context.Context, call *servertest.Call) (string, error) {
		for step := 1.0; wait.Sleep(ctx, time.Second) == nil; step++ {
			call.Progress(step, "tick")
		}
		return "", ctx.Err()
	})
	w.bridge = w.start(t.TempDir())
	return w
}

// settings leaves out a token that is empty.
func (w *world) settings() string {
	text := fmt.Sprintf(worldSettings, w.token, w.adminToken, w.issuer.url, w.allowed)
	return regexp.MustCompile(`(?m)^  \w+: ""\n`).ReplaceAllString(text, "")
}

func (w *world) start(dir string) *apitest.Bridge {
	return apitest.Start(w.t, dir, w.settings(), w.servers())
}

func (w *world) servers() apptest.Servers {
	return apptest.Servers{"s": w.server, "work": servertest.New(mcp.LatestHandshake)}
}

func (w *world) reloadWith(b *apitest.Bridge, setting *string, value string) {
	*setting = value
	b.Reload(w.settings())
}

func (w *world) end(held credential, ending string) {
	switch ending {
	case expiry:
		time.Sleep(brief)
	case disabling:
		held.disable(w.bridge)
	case rotation:
		held.rotate()
	case narrowing:
		w.reloadWith(w.bridge, &w.allowed, "other__*")
	case deletion:
		w.bridge.As(w.adminToken).Do("DELETE", "/v1/users/ann?data=true", "").Want(200)
	case restart:
		w.bridge.Stop()
		w.bridge = w.start(w.bridge.Dir)
	case anotherNode:
		held.disable(w.bridge.StartBeside(w.settings(), w.servers()))
	}
	time.Sleep(time.Second)
}

// openEverything uses a credential in every way, and returns for each thing whether it can still be reached.
func (w *world) openEverything(held credential) map[string]func() bool {
	const background, accepts = "Prefer: respond-async", "Accept: application/json, text/event-stream"
	user := func() apitest.Client { return w.bridge.As(held.token, held.headers...) }
	gets := func(client func() apitest.Client, path, text string) func() bool {
		return func() bool {
			reply := client().Do("GET", path, "")
			return reply.Status() == 200 && strings.Contains(reply.Body(), text)
		}
	}
	stranger := func() apitest.Client { return apitest.Client{Bridge: w.bridge} }

	result := user().Do("POST", "/tools/s__image", "{}", background).Want(202).Header("Location")
	synctest.Wait()
	media := regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(user().Do("GET", result, "").Want(200, "completed").Body())[1]
	file := user().Do("PUT", "/files/a.txt", "hers").Want(201).Text("url")
	ticket := user().Do("POST", "/events/tab/ticket", "").Want(200).Text("url")
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},` +
		`"clientInfo":{"name":"c","version":"1"}}}`
	session := user().Do("POST", "/mcp", hello, accepts).Want(200).Header("Mcp-Session-Id")
	var pending []string
	for range 2 {
		pending = append(pending, user().Do("POST", "/tools/s__risky", "{}", background).Want(202).Header("Location"))
	}
	synctest.Wait()
	topic := regexp.MustCompile(`approval-\w+`).FindString(user().Do("GET", pending[0], "").Body())
	stream := user().Open("GET", "/events/tab", "").Want(200)
	hears := func(events *apitest.Reply) bool {
		user().Do("POST", "/tools/s__ticks", "{}", background, "X-Connection-Id: tab") // an earlier one may be running yet
		synctest.Wait()
		before := len(events.Body())
		time.Sleep(2 * time.Second)
		return strings.Contains(events.Body()[before:], `"tick"`)
	}
	processes := slices.DeleteFunc(w.server.Running(), func(p *servertest.Process) bool { return p.Launch.Owner == "" })

	return map[string]func() bool{
		"call":      func() bool { return user().Do("POST", "/tools/s__image", "{}").Status() == 200 },
		"result":    gets(user, result, "aGk="),
		"file":      gets(user, "/files/a.txt", "hers"),
		"fileLink":  gets(stranger, file, "hers"),
		"mediaLink": gets(stranger, media, "hi"),
		"account":   gets(user, "/accounts", `"work"`),
		"process":   func() bool { return !processes[0].Ended() },
		"stream":    func() bool { return hears(stream) },
		"ticket": func() bool {
			events := stranger().Open("GET", ticket, "")
			defer events.Leave()
			return hears(events)
		},
		"session": func() bool {
			return user().Do("POST", "/mcp", `{"jsonrpc":"2.0","id":2,"method":"ping"}`, accepts,
				"Mcp-Session-Id: "+session).Status() == 200
		},
		"answer": func() bool {
			call := pending[0]
			pending = pending[1:]
			return user().Do("POST", call+"/input", fmt.Sprintf(`{"responses": {%q: {"action": "accept"}}}`, topic)).Status() == 200
		},
	}
}
