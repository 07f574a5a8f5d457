package stdio_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/mcp/stdio"
	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/mcp"
)

const (
	ping = `{"jsonrpc":"2.0","id":"p","method":"ping"}`
	pong = `{"jsonrpc":"2.0","id":"p","result":{}}`
)

// desktop is the client at the other end of the pipes.
type desktop struct {
	*testing.T
	server  *servertest.Server
	in      *io.PipeWriter
	out     *io.PipeReader
	replies *bufio.Scanner
	stop    context.CancelFunc
	ended   chan struct{}
}

func withDesktop(t *testing.T, caller bridge.Caller, yaml string, test func(*desktop)) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.LatestHandshake)
		server.Tool("blocks", servertest.Blocks)
		server.Tool("slow", func(ctx context.Context, _ *servertest.Call) (string, error) {
			return servertest.Text("done"), wait.Sleep(ctx, 5*time.Second)
		})
		running := apptest.Start(t, "servers: {s: {command: COMMAND}}\n"+yaml, apptest.Servers{"s": server})
		stdin, in := io.Pipe()
		out, stdout := io.Pipe()
		ctx, stop := context.WithCancel(t.Context())
		d := &desktop{T: t, server: server, in: in, out: out, replies: bufio.NewScanner(out), stop: stop, ended: make(chan struct{})}
		go func() {
			defer close(d.ended)
			stdio.Serve(ctx, running, caller, stdin, stdout)
		}()
		defer func() { _ = in.Close() }()
		defer func() { _ = out.Close() }()
		test(d)
	})
}

func (d *desktop) send(line string) {
	d.Helper()
	if _, err := io.WriteString(d.in, line+"\n"); err != nil {
		d.Fatal(err)
	}
	synctest.Wait()
}

func (d *desktop) wantLine(parts ...string) {
	d.Helper()
	d.replies.Scan()
	for _, part := range parts {
		if !strings.Contains(d.replies.Text(), part) {
			d.Errorf("got %s, want it to hold %s", d.replies.Text(), part)
		}
	}
}

func (d *desktop) wantEndAfter(began time.Time, want time.Duration) {
	d.Helper()
	<-d.ended
	took := time.Since(began)
	synctest.Wait()
	if cancelled := len(d.server.Requests(mcp.Cancelled)); took != want || cancelled != 1 {
		d.Errorf("it ended after %s with %d calls cancelled, want %s and 1", took, cancelled, want)
	}
}

func call(id, tool string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"s__` + tool + `"}}`
}

func TestABadLineIsRefusedAndTheNextIsServed(t *testing.T) {
	withDesktop(t, apptest.User("ann"), "maxBody: 1KiB", func(d *desktop) {
		stateless := func(meta string) string {
			return `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"` + mcp.MetaRevision + `":` + meta + `}}}`
		}
		for line, want := range map[string]string{
			`{`:                       `"code":-32700`,
			`[]`:                      `"code":-32600`,
			stateless(`"2026-07-28"`): `"code":-32602`,
			stateless(`"1999-01-01","` + mcp.MetaCapabilities + `":{}`): `"code":-32022`,
			call("1", strings.Repeat("x", 2000)):                        "--max-body",
		} {
			d.send(line)
			d.wantLine(want)
			d.send(ping)
			d.wantLine(pong)
		}
	})
}

func TestAPanicFailsOneRequestAlone(t *testing.T) {
	noPrincipal := bridge.Caller{} // listing for it panics
	withDesktop(t, noPrincipal, "", func(d *desktop) {
		const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
		d.send(list)
		d.wantLine(`"id":1,"error":{"code":-32603`)
		d.send("[" + list + "," + ping + "]")
		d.wantLine(`"id":1,"error":{"code":-32603`, pong)
	})
}

func TestCancellingARequestFreesItsSlotAndGetsNoReply(t *testing.T) {
	withDesktop(t, apptest.User("ann"), "maxInflight: 1", func(d *desktop) {
		d.send(call("1", "blocks"))
		d.send(ping)
		d.wantLine("--max-inflight")
		d.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		d.send(ping)
		d.wantLine(pong)
	})
}

func TestCallsHaveTheDrainTimeoutOnceTheInputEnds(t *testing.T) {
	withDesktop(t, apptest.User("ann"), "drainTimeout: 20s", func(d *desktop) {
		d.send(call("1", "slow"))
		d.send(call("2", "blocks"))
		began := time.Now()
		_ = d.in.Close()
		d.wantLine(`"id":1`, "done")
		d.wantEndAfter(began, 20*time.Second)
	})
}

func TestCallsEndAtOnceWithTheContextOrWhenNobodyReads(t *testing.T) {
	hangUp := func(d *desktop) {
		_ = d.out.Close()
		d.send(ping)
	}
	for _, interrupt := range []func(*desktop){hangUp, func(d *desktop) { d.stop() }} {
		withDesktop(t, apptest.User("ann"), "", func(d *desktop) {
			d.send(call("1", "blocks"))
			began := time.Now()
			interrupt(d)
			d.wantEndAfter(began, 0)
		})
	}
}

func TestAnInitializeThatWaitsForAServerEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		server.DelayStart(time.Hour)
		running := apptest.Begin(t, "servers: {s: {command: COMMAND}}", apptest.Servers{"s": server})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}` + "\n")
		began := time.Now()
		stdio.Serve(ctx, running, apptest.User("ann"), in, io.Discard)
		if took := time.Since(began); took != time.Second {
			t.Errorf("it ended after %s, want 1s", took)
		}
	})
}
