// Package stdio is MCP's stdio transport, for a desktop client that starts the bridge as its server.
package stdio

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// client is the one client of a stdio bridge.
type client struct {
	server  *methods.Server
	caller  bridge.Caller
	out     *output
	session *methods.Session

	slots   chan struct{}
	working sync.WaitGroup
	// running finds a request by its id, from the moment that it is read.
	running sync.Map
}

// Serve answers one client until its input ends or ctx does. Calls in flight end with ctx, and otherwise have the drain timeout to finish.
func Serve(ctx context.Context, app *app.App, caller bridge.Caller, in io.Reader, out io.Writer) {
	settings := app.Directory.Settings()
	caller.TransportID = "stdio"
	c := &client{server: methods.NewServer(app), caller: caller, out: newOutput(out), slots: make(chan struct{}, settings.MaxInflight)}
	calls, cancelCalls := context.WithCancel(ctx)
	defer cancelCalls()

	if interrupted := c.read(ctx, calls, in, settings.MaxBody); interrupted {
		cancelCalls()
	}
	c.server.Close()
	defer time.AfterFunc(settings.DrainTimeout, cancelCalls).Stop()
	c.working.Wait()
	if c.session != nil {
		c.session.Close()
	}
	c.out.close(ctx)
}

// read takes messages until the input ends, or is interrupted by ctx or by a client that has stopped reading.
func (c *client) read(ctx, calls context.Context, in io.Reader, limit config.Size) (interrupted bool) {
	lines := readLines(ctx, jsonrpc.NewLineReader(in, int64(limit)))
	for {
		select {
		case line := <-lines:
			switch tooLong, isTooLong := errors.AsType[*jsonrpc.TooLongError](line.err); {
			case isTooLong:
				c.refuseOversized(tooLong.Outline, limit)
			case line.err != nil:
				return false
			default:
				c.receive(calls, line.text)
			}
		case <-c.out.broken:
			return true
		case <-ctx.Done():
			return true
		}
	}
}

type line struct {
	text []byte
	err  error
}

// readLines reads on a goroutine of its own, since a read of stdin cannot be interrupted.
func readLines(ctx context.Context, reader *jsonrpc.LineReader) <-chan line {
	lines := make(chan line)
	go func() {
		for {
			text, err := reader.Next()
			select {
			case lines <- line{text, err}:
			case <-ctx.Done():
				return
			}
			if _, tooLong := errors.AsType[*jsonrpc.TooLongError](err); err != nil && !tooLong {
				return
			}
		}
	}()
	return lines
}

func (c *client) reply(id []byte, reply methods.Reply) {
	if response := reply.Bytes(id); len(response) > 0 {
		c.out.Send(response)
	}
}

func (c *client) refuseOversized(outline []byte, limit config.Size) {
	var id []byte
	if rawjson.Valid(outline) {
		id = rawjson.Get(outline, "id")
	}
	failure := fault.New(fault.TooLarge, "the message is over the limit of %s: send less, or raise --max-body", limit)
	c.reply(id, methods.Refusal(failure))
}

func (c *client) receive(ctx context.Context, text []byte) {
	if err := rawjson.CheckInput(text); err != nil {
		c.reply(nil, methods.BadRequest(jsonrpc.Errorf(jsonrpc.CodeParse, "%v", err)))
		return
	}
	if rawjson.IsArray(text) {
		c.receiveBatch(ctx, text)
		return
	}
	request, refusal := methods.Parse(text, c.caller)
	if refusal == nil && request.NamesRevision() && request.ID != nil {
		refusal = cmp.Or(request.ReadContext(), request.CheckRevision())
	} else {
		request.Session = c.session
	}
	switch {
	case refusal != nil:
		c.reply(request.ID, methods.BadRequest(refusal))
	case request.IsResponse() || request.ID == nil:
		c.accept(ctx, request)
	case request.Method == mcp.Initialize && !request.NamesRevision():
		if c.session != nil {
			c.session.Close()
		}
		var reply methods.Reply
		c.session, reply = c.server.Initialize(ctx, request, func(string) methods.Outlet { return unasked{c.out} })
		c.reply(request.ID, reply)
	default:
		request.Out = c.out
		c.start(ctx, request.ID, func(ctx context.Context) { c.reply(request.ID, c.server.Handle(ctx, request)) })
	}
}

func (c *client) receiveBatch(ctx context.Context, text []byte) {
	batch, revision := &methods.Batch{Caller: c.caller, Session: c.session, Out: c.out}, ""
	if c.session != nil {
		revision = c.session.Revision
	}
	if _, refusal := batch.Read(text, revision); refusal != nil {
		c.reply(nil, methods.BadRequest(refusal))
		return
	}
	c.start(ctx, nil, func(ctx context.Context) {
		if responses := c.server.HandleBatch(ctx, batch); len(responses) > 0 {
			c.out.Send(rawjson.Array(responses))
		}
	})
}

func (c *client) accept(ctx context.Context, message *methods.Request) {
	if c.session != nil {
		c.session.Accept(ctx, message)
	}
	if message.Method != mcp.Cancelled {
		return
	}
	if running, found := c.running.Load(string(message.Param("requestId"))); found {
		(*running.(*context.CancelFunc))()
	}
}

func (c *client) start(ctx context.Context, id []byte, work func(context.Context)) {
	select {
	case c.slots <- struct{}{}:
	default:
		failure := fault.New(fault.Overloaded, "%d requests are in flight: try again, or raise --max-inflight", cap(c.slots))
		c.reply(id, methods.Refusal(failure))
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	c.running.Store(string(id), &cancel)
	c.working.Go(func() {
		work(ctx)
		c.running.CompareAndDelete(string(id), &cancel)
		cancel()
		<-c.slots
	})
}
