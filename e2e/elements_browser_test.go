package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// findChromium prefers the headless shell, as Playwright does. It is the same engine, without windows that cost time to open.
func findChromium(t *testing.T) string {
	return h.Program(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
}

// elementsBridge has users with folders, real servers and real apps, and allows the origin of a site that it returns.
func elementsBridge(t *testing.T, bundle string) (b usersBridge, site string) {
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bundle.js" {
			http.ServeFile(w, r, bundle)
			return
		}
		policy := "default-src 'none'; script-src 'self' B; connect-src B; img-src 'self' B; frame-src B; " +
			"require-trusted-types-for 'script'"
		w.Header().Set("Content-Security-Policy", strings.ReplaceAll(policy, "B", r.URL.Query().Get("bridge")))
		_, _ = io.WriteString(w,
			`<!doctype html><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">`+
				"<title>App</title>"+r.URL.Query().Get("body"))
	}))
	t.Cleanup(pages.Close)
	servers := realApps(t)
	servers["files"] = h.Server(h.NPM(t, "mcp-server-filesystem", "${userDir}"))
	servers["memory"] = h.Server(h.NPM(t, "mcp-server-memory"), M{"env": M{"MEMORY_FILE_PATH": "${userDir}/graph.jsonl"}})
	servers["f"] = h.Server(h.Fault(t, "-tools", `[{"name":"shapes","inputSchema":`+shapesSchema+`}]`))
	servers["demo"] = h.Server([]string{h.Binary(t), "demo-server"})
	servers["work"] = M{"url": startHosted(t).URL + "/mcp"}
	return serveAppUsers(t, M{
		"mcpServers": servers, "corsOrigins": []string{pages.URL, strings.Replace(pages.URL, "127.0.0.1", "insecure.test", 1)},
		"policy": []M{{"name": "sure", "when": `tool == "memory__delete_entities"`, "effect": "ask"}},
	}), pages.URL
}

const shapesSchema = `{"type":"object","$defs":{"node":{"type":"object","properties":{"child":{"$ref":"#/$defs/node"},
"n":{"type":"number"}}}},
"properties":{"note":{"anyOf":[{"type":"string"},{"type":"null"}]},"blank":{"type":"string"},"limit":{"type":"integer","default":5},
"tree":{"$ref":"#/$defs/node"},"picture":{"type":"string","contentEncoding":"base64"},"pet":{"oneOf":[
{"type":"object","required":["kind"],"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}}},
{"type":"object","required":["kind"],"properties":{"kind":{"const":"dog"},"good":{"type":"boolean"}}}]}}}`

func TestTheElementWorksOnAnyPage(t *testing.T) {
	t.Parallel()
	b, site := elementsBridge(t, "")
	for name, browser := range map[string]string{"chromium": findChromium(t), "firefox": h.Program(t, "firefox-esr", "firefox")} {
		t.Run(name, func(t *testing.T) {
			h.Exec(t, h.Script(t, "elements-browser.mjs", name, browser, site, b.URL, adminToken, t.TempDir())).Want(0)
		})
	}
}

func TestTheElementsCanBeTrusted(t *testing.T) {
	t.Parallel()
	b, site := elementsBridge(t, "")
	target, err := url.Parse(b.URL)
	h.Check(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	proxy.EnableHTTP2 = true
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	for protocol, address := range map[string]string{"http/1.1": b.URL, "h2": proxy.URL} {
		t.Run(protocol, func(t *testing.T) {
			script := h.Script(t, "trust-browser.mjs", findChromium(t), site, address, protocol, b.URL, adminToken, t.TempDir())
			h.Exec(t, script).Want(0)
		})
	}
}

func TestThePackagedElementIsTypedAndWorksInReact(t *testing.T) {
	t.Parallel()
	app := installJSClient(t)
	for _, name := range []string{"react", "react-dom", "@types"} {
		h.Check(t, os.Symlink(h.Installed(t, "e2e/tools/node_modules/"+name), filepath.Join(app, "node_modules", name)))
	}
	copyFromJSClient(t, app, "test")
	runIn(t, app, nil, h.Node(t), h.Installed(t, "clients/js/node_modules/.bin/tsc"), "--noEmit", "--strict", "--skipDefaultLibCheck",
		"--types", "react", "--module", "nodenext", "--target", "es2022", "--jsx", "react-jsx", "test/react-app.tsx")
	runIn(t, app, nil, h.Node(t), "--input-type=module", "-e", `import "mcp-bridge-client/elements"`) // as a server that renders pages does
	runIn(t, app, nil, h.Installed(t, "clients/js/node_modules/.bin/esbuild"), "test/react-app.tsx",
		"--bundle", "--jsx=automatic", "--outfile=bundle.js")
	b, site := elementsBridge(t, filepath.Join(app, "bundle.js"))
	h.Exec(t, h.Script(t, "elements-browser.mjs", "react", findChromium(t), site, b.URL, adminToken, t.TempDir())).Want(0)
}
