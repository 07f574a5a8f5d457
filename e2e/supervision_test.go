package e2e

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

const serverRestarted = "X-Server-Restarted"

func TestOnlyTheFirstReplyAfterAnEvictionSaysThatTheServerRestarted(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(*h.Client) *h.Reply{
		"REST":      func(c *h.Client) *h.Reply { return c.Call("pid", nil) },
		"mcp":       func(c *h.Client) *h.Reply { return c.RPCCall("pid", nil) },
		"functions": func(c *h.Client) *h.Reply { return c.Post("/functions/pid", nil).Want(200) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := serveUsers(t, onlyServer(h.Server(h.Fault(t), M{"maxProcesses": 1})))
			ann, bob := b.user(), b.user()
			call(ann).WantHeader(serverRestarted, "")
			call(bob).WantHeader(serverRestarted, "") // he takes her place, and has lost nothing
			call(ann).WantHeader(serverRestarted, "s")
			call(ann).WantHeader(serverRestarted, "")
		})
	}
}

func TestASmallProcessMemoryEndsAnIdleProcessAndItsWritesAreKept(t *testing.T) {
	t.Parallel()
	needLinuxProc(t)
	settings := onlyServer(h.Server(h.NPM(t, "mcp-server-memory"), M{"env": M{"MEMORY_FILE_PATH": "${userDir}/graph.jsonl"}}))
	settings["processMemory"] = "64MiB"
	b := serveAppUsers(t, settings)
	write := func(user string) *h.Client {
		c := mintUser(b.Client, M{"user": user})
		c.Call("create_entities", M{"entities": []M{{"name": user, "entityType": "person", "observations": []string{}}}})
		return c
	}
	ann := write("ann")
	// How many Node processes fit depends on the machine, so users come until hers is gone.
	for i := 0; ann.Server("s").Str("state") != "idle"; i++ {
		if i == 20 {
			t.Fatal("20 more Node processes have not ended hers")
		}
		write("user" + strconv.Itoa(i))
	}
	ann.Call("read_graph", nil).WantHeader(serverRestarted, "s").Is("structuredContent.entities.0.name", "ann")
}

func needLinuxProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's /proc")
	}
}

func TestTheKernelWouldEndAServerBeforeTheBridge(t *testing.T) {
	t.Parallel()
	needLinuxProc(t)
	score := func(pid string) int {
		text, err := os.ReadFile("/proc/" + pid + "/oom_score_adj")
		h.Check(t, err)
		n, err := strconv.Atoi(strings.TrimSpace(string(text)))
		h.Check(t, err)
		return n
	}
	b := h.Wrap(t, h.Fault(t))
	bridge := score(strconv.Itoa(b.PID()))
	if bridge == 1000 {
		t.Skip("the tests already run with the highest oom_score_adj")
	}
	if server := score(b.Call("pid", nil).Text()); server <= bridge {
		t.Fatalf("the server's oom_score_adj is %d, and the bridge's is %d", server, bridge)
	}
}

func TestAServerThatFailsForOneUserIsDegradedAndOthersDoNotSeeWhy(t *testing.T) {
	t.Parallel()
	needUnix(t)
	picky := []string{"sh", "-c", `[ "$WHO" != user:bob ] || { echo "no licence for $WHO" >&2; exit 7; }; exec "$0"`, h.FaultServer(t)}
	b := serveAppUsers(t, onlyServer(h.Server(picky, M{"env": M{"WHO": "${principal}"}})))
	ann, bob := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "bob"})
	ann.Call("pid", nil)
	b.Get("/health").Want(200).Is("status", "healthy")
	bob.Post("/tools/pid", nil).Problem(503, "server_unavailable", "exit status 7")

	h.Contains(t, b.admin.WaitState("s", "degraded").Is("failing", 1).Raw, "no licence for user:bob")
	b.Get("/health").Want(200).Is("status", "degraded")
	h.Contains(t, b.admin.Get("/metrics?format=prometheus").Want(200).Body,
		`bridge_server_failing_processes{server="s"} 1`, `bridge_server_up{server="s"} 1`)
	h.Contains(t, bob.WaitState("s", "failed").Str("last_exit"), "exit status 7")
	ann.Server("s").Is("state", "ready")
	for _, path := range []string{"/servers", "/health", "/metrics", "/tools"} {
		h.Lacks(t, ann.Get(path).Want(200).Body, "exit status", "no licence", "user:bob")
	}
}

func TestAUserWhoCameThroughFunctionsCanStillBeAsked(t *testing.T) {
	t.Parallel()
	b := serveUsers(t, onlyServer(h.Server(h.Fault(t, "-library", "l"))))
	ann := b.user()
	pid := strings.TrimSpace(ann.Post("/functions/pid", nil).Want(200).Body)
	h.Contains(t, ann.Call("opening", nil).Text(), "elicitation")

	path := startCall(ann, "ask", M{"text": "who?"})
	var responses M
	waitStatus(t, ann, path, "input_required").Decode("requests", &responses)
	for key := range responses {
		responses[key] = acceptedWith("over-REST")
	}
	ann.Post(path+"/input", M{"responses": responses}).Want(200)
	h.Contains(t, waitStatus(t, ann, path, "completed").At("result").Raw, "over-REST")

	for _, stateless := range []bool{false, true} {
		_, last := askAndAnswer(t, ann, stateless, "over-MCP")
		h.Contains(t, last.Str("result.content.0.text"), "accept", "over-MCP")
	}
	ann.Call("pid", nil).Says(pid)
}
