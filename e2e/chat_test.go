package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

var fileForms = "FILE_FORMS=" + h.Root("bridge", "tools", "fileargs", "testdata", "forms.json")

// installWithAISDK makes a project that has the client's package and the AI SDK.
func installWithAISDK(t *testing.T) string {
	t.Helper()
	app := installJSClient(t)
	h.Check(t, os.Symlink(h.Installed(t, "clients/js/node_modules/ai"), filepath.Join(app, "node_modules", "ai")))
	return app
}

func TestTheAISDKGetsAUsersTools(t *testing.T) {
	t.Parallel()
	app := installWithAISDK(t)
	copyFromJSClient(t, app, "test")
	b := serveAppUsers(t, M{
		"policy": []M{{"name": "sure", "when": `tool == "f__env"`, "effect": "ask"}},
		"mcpServers": M{
			"files": h.Server(h.NPM(t, "mcp-server-filesystem", "${userDir}")),
			"demo":  h.Server([]string{h.Binary(t), "demo-server"}), "f": h.Server(h.Fault(t)),
		},
	})
	runIn(t, app, []string{"BRIDGE_URL=" + b.URL, "BRIDGE_ADMIN_TOKEN=" + adminToken}, h.Node(t), "test/ai-sdk.test.mjs")
}

// afterAnEarlyStop sends the guide's route the history that useChat keeps when it is stopped before a call's first output.
const afterAnEarlyStop = `
import assert from "node:assert/strict";
import { scriptedModel } from "./examples/chat/scripted-model.mjs";

const says = (text) => ({ role: "user", parts: [{ type: "text", text }] });
const call = { type: "dynamic-tool", toolName: "demo__echo", toolCallId: "stopped", state: "input-available", input: {} };
const messages = [says("Call demo__echo"), { role: "assistant", parts: [call] }, says('Call demo__echo {"message": "again"}')];
const reply = await chat(new Request("http://localhost/", { method: "POST", body: JSON.stringify({ messages }) }), "ann", scriptedModel);
assert.match(await reply.text(), /The tool said: .*again/);
`

func TestTheGuidesRouteGoesOnAfterAnEarlyStop(t *testing.T) {
	t.Parallel()
	app := installWithAISDK(t)
	copyFromJSClient(t, app, "examples")
	b := serveAppUsers(t, M{"mcpServers": M{"demo": h.Server([]string{h.Binary(t), "demo-server"})}})
	route := strings.ReplaceAll(codeBlocks(t, "chat.md", "js")[0], "http://127.0.0.1:7557", b.URL)
	h.Write(t, filepath.Join(app, "route.mjs"), route+afterAnEarlyStop)
	runIn(t, app, []string{"BRIDGE_ADMIN_TOKEN=" + adminToken}, h.Node(t), "route.mjs")
}

// startNotionAPI stands in for the service behind Notion's real server. The key secret-of-NAME is that user's.
func startNotionAPI(t *testing.T) string {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		name, isValid := strings.CutPrefix(key, "secret-of-")
		if !isValid {
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(M{"message": "API token " + key + " is invalid."})
			return
		}
		_ = json.NewEncoder(w).Encode(M{"name": name})
	}))
	t.Cleanup(api.Close)
	return api.URL
}

func TestTheGuideLeadsToAChatWithTwoSignedInUsers(t *testing.T) {
	t.Parallel()
	needUnix(t)
	chromium, hosted, app := findChromium(t), startHosted(t), installWithAISDK(t)
	address := freeAddress(t)
	bridge := h.NewClient(t, "http://"+address.String())
	env := []string{readersPath(t), fmt.Sprint("BRIDGE_PORT=", address.Port), "BRIDGE_URL=" + bridge.URL, "PORT=0", "TOKEN_SECONDS=4"}
	run := func(command string) *h.Process {
		// The last command takes the shell's place, so that it gets the signal to stop.
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(command, "http://127.0.0.1:7557", bridge.URL)), "\n")
		lines[len(lines)-1] = "exec " + lines[len(lines)-1]
		return h.Spawn(t, h.Options{Args: []string{"sh", "-ec", strings.Join(lines, "\n")}, Dir: app, Env: env})
	}
	commands := codeBlocks(t, "chat.md", "sh")[1:] // the first installs the packages
	run(commands[0]).Wait(t).Want(0)
	settings, err := os.ReadFile(filepath.Join(app, "bridge.yaml"))
	h.Check(t, err)
	h.Contains(t, string(settings), codeBlocks(t, "users.md", "yaml")[0])
	withNotion := strings.Replace(string(settings), "{NOTION_TOKEN:", `{BASE_URL: "`+startNotionAPI(t)+`", NOTION_TOKEN:`, 1)
	h.Write(t, filepath.Join(app, "bridge.yaml"), withNotion+"  work: {url: "+hosted.URL+"/mcp}\n")

	serving := run(commands[1])
	awaitInLog(t, serving, "(MCP Bridge is at)")
	page := awaitInLog(t, run(commands[2]), `Open (\S+)\n`)
	run(codeBlocks(t, "users.md", "sh")[0]).Wait(t).Want(0).JSON().Is("principal", "user:ann")

	stopped, restarted := newLatch(t), newLatch(t)
	browser := h.Spawn(t, h.Options{Args: h.Script(t, "chat-browser.mjs", chromium, page, hosted.URL, string(stopped), string(restarted))})
	awaitBrowser := func(text string) {
		h.Within(t, 5*h.Patience, text, func() bool { return browser.Exited() || strings.Contains(browser.Logs(), text) })
	}
	awaitBrowser("stop now")
	serving.Signal(syscall.SIGTERM)
	serving.Wait(t).Want(0)
	stopped.open(t)
	awaitBrowser("start now")
	awaitInLog(t, run(commands[1]), "(MCP Bridge is at)")
	restarted.open(t)
	browser.Wait(t).Want(0)
}
