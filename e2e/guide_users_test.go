package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

// codeBlocks returns the blocks of one language in a page of the manual.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(h.Root("docs", page))
	h.Check(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// readersPath is a PATH with the bridge and the pinned Node.
func readersPath(t *testing.T) string {
	t.Helper()
	return "PATH=" + strings.Join([]string{filepath.Dir(h.Binary(t)), filepath.Dir(h.Node(t)), os.Getenv("PATH")}, ":")
}

func TestTheGuideLeadsToAnAppWithTwoSignedInUsers(t *testing.T) {
	t.Parallel()
	needUnix(t)
	chromium, hosted, folder := findChromium(t), startHosted(t), t.TempDir()
	h.Check(t, os.Symlink(h.Root("clients"), filepath.Join(folder, "clients")))
	address := freeAddress(t)
	bridge := h.NewClient(t, "http://"+address.String())
	env := []string{readersPath(t), fmt.Sprint("BRIDGE_PORT=", address.Port), "BRIDGE_URL=" + bridge.URL, "PORT=0", "TOKEN_SECONDS=4"}
	commands := codeBlocks(t, "users.md", "sh")
	run := func(command, dir string) *h.Process {
		// The last command takes the shell's place, so that it gets the signal to stop.
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(command, "http://127.0.0.1:7557", bridge.URL)), "\n")
		lines[len(lines)-1] = "exec " + lines[len(lines)-1]
		return h.Spawn(t, h.Options{Args: []string{"sh", "-ec", strings.Join(lines, "\n")}, Dir: dir, Env: env})
	}
	run(commands[0], folder).Wait(t).Want(0)
	app := filepath.Join(folder, "notes-app")
	settings, err := os.ReadFile(filepath.Join(app, "bridge.yaml"))
	h.Check(t, err)
	h.Contains(t, string(settings), codeBlocks(t, "users.md", "yaml")[0])
	h.Write(t, filepath.Join(app, "bridge.yaml"), string(settings)+"  work: {url: "+hosted.URL+"/mcp}\n")

	serving := run(commands[1], app)
	awaitInLog(t, serving, "(MCP Bridge is at)")
	page := awaitInLog(t, run(commands[2], app), `Open (\S+)\n`)
	run(commands[3], app).Wait(t).Want(0).JSON().Is("principal", "user:ann")

	restarted := newLatch(t)
	browser := h.Spawn(t, h.Options{Args: h.Script(t, "notes-app-browser.mjs", chromium, page, string(restarted))})
	h.Within(t, 3*h.Patience, "the users to be set up", func() bool {
		return browser.Exited() || strings.Contains(browser.Logs(), "restart now")
	})
	serving.Signal(syscall.SIGTERM)
	serving.Wait(t).Want(0)
	awaitInLog(t, run(commands[1], app), "(MCP Bridge is at)")
	restarted.open(t)
	browser.Wait(t).Want(0)
}
