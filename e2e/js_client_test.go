package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	h "mcpbridge/e2e/harness"
)

const jsToken = "a-token-for-the-js-client" //nolint:gosec // made up for these tests

// jsBridge starts the bridge that the client's tests expect, behind a path prefix, and gives their environment.
func jsBridge(t *testing.T) (*h.Bridge, []string) {
	t.Helper()
	bridge := h.Serve(t, h.M{"auth": h.M{"userTokens": true}, "mcpServers": h.M{
		"fault": h.Server(h.Fault(t), h.M{"cwd": "${userDir}"}),
	}},
		"--demo", "--auth-token", jsToken, "--admin-token", adminToken)
	target, err := url.Parse(bridge.URL)
	h.Check(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/some/prefix", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	return bridge, []string{"BRIDGE_URL=" + proxy.URL + "/some/prefix/", "BRIDGE_AUTH_TOKEN=" + jsToken, "BRIDGE_ADMIN_TOKEN=" + adminToken}
}

// jsCopy copies the client to a new folder, so that parallel tests do not build over each other.
func jsCopy(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	h.Check(t, os.Symlink(h.Installed(t, "clients/js/node_modules"), filepath.Join(dir, "node_modules")))
	copyFromJSClient(t, dir, "src", "test", "examples", "package.json", "tsconfig.json", "bundle.mjs", "prepare.mjs", "react.d.ts")
	return dir
}

func copyFromJSClient(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		runIn(t, dir, nil, "cp", "-R", h.Root("clients", "js", name), ".")
	}
}

func runIn(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	return h.Spawn(t, h.Options{Args: command, Dir: dir, Env: env}).Wait(t).Want(0).Stdout
}

func TestJSClientFromSource(t *testing.T) {
	t.Parallel()
	dir := jsCopy(t)
	runIn(t, dir, nil, h.Node(t), "node_modules/.bin/tsc")
	runIn(t, dir, []string{fileForms}, h.Node(t), "test/call-state.test.mjs")
	_, env := jsBridge(t)
	runIn(t, dir, env, h.Node(t), "test/client.test.mjs")
}

// packed holds the client's package, which takes seconds of compiling to make.
var packed struct {
	sync.Mutex
	archive []byte
}

func packJSClient(t *testing.T) []byte {
	t.Helper()
	packed.Lock()
	defer packed.Unlock()
	if packed.archive != nil {
		return packed.archive
	}
	dir := jsCopy(t)
	runIn(t, dir, nil, h.Program(t, "npm"), "pack")
	archives, err := filepath.Glob(filepath.Join(dir, "*.tgz"))
	h.Check(t, err)
	wantEqual(t, "packages", len(archives), 1)
	packed.archive, err = os.ReadFile(archives[0])
	h.Check(t, err)
	return packed.archive
}

// installJSClient makes a project that has the client's package.
func installJSClient(t *testing.T) string {
	t.Helper()
	app, archive := t.TempDir(), h.File(t, "client.tgz", string(packJSClient(t)))
	h.Write(t, filepath.Join(app, "package.json"), `{"type": "module"}`)
	runIn(t, app, nil, h.Program(t, "npm"), "install", "--offline", "--no-audit", "--no-fund", archive)
	return app
}

func TestJSClientInstalledFromItsPackage(t *testing.T) {
	t.Parallel()
	app := installJSClient(t)
	copyFromJSClient(t, app, "test", "examples")
	bridge, env := jsBridge(t)
	// The system's Node is usually older than the pinned one.
	node, err := exec.LookPath("node")
	h.Check(t, err)

	t.Run("passes its suite", func(t *testing.T) {
		runIn(t, app, env, node, "test/client.test.mjs")
	})
	t.Run("runs the example", func(t *testing.T) {
		h.Contains(t, runIn(t, app, env, node, "examples/demo.mjs"),
			"step 1 of 3\nstep 2 of 3\nstep 3 of 3\nHello, Ada!\n", "/some/prefix/calls/")
	})
	t.Run("makes a wrong name or argument a compile error", func(t *testing.T) {
		h.Write(t, filepath.Join(app, "openapi.json"), bridge.As(jsToken).Get("/openapi.json").Want(200).Body)
		runIn(t, app, nil, h.NPM(t, "openapi-typescript", "openapi.json", "-o", "test/tools.ts")...)
		h.Write(t, filepath.Join(app, "functions.json"), bridge.As(jsToken).Get("/functions/openapi.json").Want(200).Body)
		runIn(t, app, nil, h.NPM(t, "openapi-typescript", "functions.json", "-o", "test/functions.ts")...)
		h.Check(t, os.Symlink(h.Installed(t, "e2e/tools/node_modules/openapi-fetch"), filepath.Join(app, "node_modules", "openapi-fetch")))
		runIn(t, app, nil, h.Node(t), h.Installed(t, "clients/js/node_modules/.bin/tsc"),
			"--noEmit", "--strict", "--skipDefaultLibCheck", "--module", "nodenext", "--target", "es2022",
			"test/typed.ts", "test/generated-client.ts")
	})
}

func TestJSClientInstallsFromItsFolder(t *testing.T) {
	t.Parallel()
	app := t.TempDir()
	h.Write(t, filepath.Join(app, "package.json"), `{"type": "module"}`)
	runIn(t, app, nil, h.Program(t, "npm"), "install", "--offline", "--no-audit", "--no-fund", jsCopy(t))
	runIn(t, app, nil, h.Node(t), "--input-type=module", "-e", `import { Bridge } from "mcp-bridge-client"; new Bridge()`)
}
