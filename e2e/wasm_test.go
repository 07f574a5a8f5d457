package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

const compileTime = 4 * time.Minute

// moduleBuilds take turns, or each would compile the standard library for itself.
var moduleBuilds sync.Mutex

func buildModule(t *testing.T, pkg string) string {
	moduleBuilds.Lock()
	defer moduleBuilds.Unlock()
	path := filepath.Join(t.TempDir(), "server.wasm")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", path, pkg)
	cmd.Dir, cmd.Env = h.Root(), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

func serveModules(t *testing.T, settings M) *h.Bridge {
	b := h.Launch(t, h.Options{Args: []string{"--config", h.Config(t, settings)}, NoRace: true})
	h.Within(t, compileTime, "the modules to start", func() bool {
		h.Lacks(t, b.Logs(), "failed to start")
		return t.Failed() || b.Get("/health").Status == 200 && !strings.Contains(b.Get("/servers").Body, `"starting"`)
	})
	return b
}

func TestWasmDemoServesRESTAndMCPWithProgress(t *testing.T) {
	t.Parallel()
	b := serveModules(t, M{"stateDir": t.TempDir(), "mcpServers": M{
		"demo": M{"wasm": buildModule(t, "./bridge/tools/demo/wasi"), "prefix": "", "startTimeout": compileTime.String()},
	}})
	b.Call("echo", M{"message": "héllo"}).Says("héllo")
	large := strings.Repeat("large ", 50_000)
	b.RPCCall("echo", M{"message": large}).Says(large)

	// Timers run while the guest waits for input, and input is read while a timer waits.
	long := b.Session().Stream("POST", "/mcp", h.ToolCall(1, "countdown", M{"steps": 10000, "seconds": 3600}, "p"), h.AcceptMCP)
	long.Until("params.progress", 2)
	b.Call("countdown", M{"steps": 2, "seconds": 0.05}).Says("Liftoff! Counted down from 2.")
	long.Close()
}

func TestWasmGuestsAreConfined(t *testing.T) {
	t.Parallel()
	needUnix(t)
	module, dir, state := buildModule(t, "./e2e/wasmguest"), t.TempDir(), t.TempDir()
	in, out, secret, ledger := dir+"/in", dir+"/out", dir+"/secret", dir+"/audit.jsonl"
	h.Check(t, os.Mkdir(in, 0o700))
	h.Check(t, os.Mkdir(out, 0o700))
	h.Write(t, secret, "hidden")
	h.Write(t, in+"/note", "granted")
	for link, target := range map[string]string{
		in + "/inner": "note", in + "/absolute": secret, in + "/up": "..", out + "/link": "../secret",
	} {
		h.Check(t, os.Symlink(target, link))
	}
	servers := M{
		"bare": M{"env": M{"OWN": "1"}}, "trap": M{}, "spin": M{"callTimeout": "1s"}, "sleep": M{"callTimeout": "1s"},
		"hog": M{"sandbox": M{"memory": "32MiB"}}, "files": M{"sandbox": M{"read": []string{in}, "write": []string{out}}},
	}
	for _, entry := range servers {
		server := entry.(M)
		server["wasm"], server["protocol"], server["startTimeout"] = module, "2025-11-25", compileTime.String()
	}
	b := serveModules(t, M{"stateDir": state, "audit": M{"path": ledger}, "mcpServers": servers})
	run := func(name string, test func(*testing.T, *h.Client)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b.In(t))
		})
	}
	restarted := func(t *testing.T, c *h.Client, server, cause, outcome string) {
		h.Eventually(t, "the cause in the log", func() bool { return strings.Contains(b.Logs(), cause) })
		h.Eventually(t, "a restart", func() bool { return c.Post("/tools/"+server+"__do", M{}).Status == 200 })
		first, _, _ := strings.Cut(auditTail(t, ledger)[strings.Index(auditTail(t, ledger), `"tool":"`+server+`__do"`):], "\n")
		h.Contains(t, first, `"outcome":"`+outcome+`"`)
	}

	run("nothing is given unless granted", func(t *testing.T, c *h.Client) {
		c.Call("bare__do", M{"what": "env"}).Says("OWN=1")
		h.Contains(t, c.Call("bare__do", M{"what": "read", "path": in + "/note"}).Text(), "refused")
	})
	run("files stay within their grant", func(t *testing.T, c *h.Client) {
		do := func(what, path string) *h.Reply { return c.Call("files__do", M{"what": what, "path": path}) }
		do("read", in+"/inner").Says("granted")
		do("list", in).Says("4")
		do("write", out+"/new").Says("done")
		do("read", out+"/new").Says("written")
		do("remove", out+"/new").Says("done")
		for _, path := range []string{secret, in + "/../secret", in + "/absolute", in + "/up/secret", out + "/link"} {
			h.Contains(t, do("read", path).Text(), "refused")
			h.Contains(t, do("write", path).Text(), "refused")
		}
		for _, what := range []string{"write", "truncate", "remove"} {
			h.Contains(t, do(what, in+"/note").Text(), "refused")
		}
		do("read", in+"/note").Says("granted")
		kept, _ := os.ReadFile(secret)
		wantEqual(t, "the file outside", string(kept), "hidden")
	})
	run("a spinning guest is stopped while others answer", func(t *testing.T, c *h.Client) {
		pending := c.Go("POST", "/tools/spin__do", M{"what": "spin"})
		h.Eventually(t, "the guest to be stopped", func() bool {
			c.Call("bare__do", M{}).Says("done")
			return strings.Contains(b.Logs(), "stopped at its deadline")
		})
		pending.Wait().Want(504)
		restarted(t, c, "spin", "stopped at its deadline", "timeout")
	})
	run("a sleeping guest is left alone", func(t *testing.T, c *h.Client) {
		c.Post("/tools/sleep__do", M{"what": "sleep"}).Want(504)
		h.Eventually(t, "the guest to wake", func() bool { return c.Post("/tools/sleep__do", M{}).Status == 200 })
		c.Server("sleep").Is("restarts", 0)
	})
	run("a guest that allocates without end is stopped", func(t *testing.T, c *h.Client) {
		h.Contains(t, c.Post("/tools/hog__do", M{"what": "allocate"}).Want(502).Body, "out of memory", "32MiB")
		c.Call("bare__do", M{}).Says("done")
		restarted(t, c, "hog", "out of memory", "server_failed")
	})
	run("a trap fails the call with its cause", func(t *testing.T, c *h.Client) {
		h.Contains(t, c.Post("/tools/trap__do", M{"what": "trap"}).Want(502).Body, "trapped: out of bounds memory access")
		restarted(t, c, "trap", "out of bounds memory access", "server_failed")
	})
	run("the compilation is saved once", func(t *testing.T, _ *h.Client) {
		saved, _ := filepath.Glob(state + "/wasm/*/*")
		wantEqual(t, "saved compilations", len(saved), 1)
	})
}

func TestWasmThatCannotRunSaysWhy(t *testing.T) {
	t.Parallel()
	const header = "\x00asm\x01\x00\x00\x00"
	state, empty := t.TempDir(), h.File(t, "m.wasm", header)
	for want, server := range map[string]M{
		"not a WebAssembly module": {"wasm": h.File(t, "c.wasm", "<html>")},
		"was not found":            {"wasm": "missing.wasm"},
		"bridge's settings":        {"wasm": empty, "sandbox": M{"read": []string{"."}}},
		"bridge's state folder":    {"wasm": empty, "sandbox": M{"write": []string{state}}},
		"use sandbox.memory":       {"wasm": empty, "maxMemory": "1GiB"},
		"bridge's module":          {"wasm": empty, "sandbox": M{"write": []string{filepath.Dir(empty)}}},
		"as in 512MiB":             {"command": "go", "maxMemory": 512},
		"has no network":           {"wasm": empty, "sandbox": M{"connect": []int{443}}},
		"use maxMemory":            {"command": "go", "sandbox": M{"memory": "1GiB"}},
		"from 1 to 65535":          {"command": "go", "sandbox": M{"connect": []int{65536}}},
		"at a url":                 {"url": "http://127.0.0.1:1/mcp", "sandbox": M{}},
	} {
		got := h.Run(t, "check", "--config", h.Config(t, M{"stateDir": state, "mcpServers": M{"m": server}})).Fails()
		h.Contains(t, got.Stdout+got.Stderr, want)
	}
	h.Run(t, "check", "--json", "--config", h.Config(t, M{"mcpServers": M{"m": M{"wasm": empty}}})).Want(0).JSON().
		Is("servers.m.wasm", empty).Is("servers.m.sandbox.memory", "256MiB")

	b := h.Launch(t, h.Options{Args: []string{"--config", h.Config(t, M{"stateDir": state, "mcpServers": M{
		"library": M{"wasm": empty}, "cut": M{"wasm": h.File(t, "m.wasm", header+"\x01\x7f")},
	}})}})
	for _, cause := range []string{"does not export _start", "cut short"} {
		b.WaitLog(cause)
	}
}
