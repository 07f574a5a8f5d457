package upstream

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strconv"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxLoggedText = 4096
	// maxStrayBraces bounds the places in a broken line at which a message is looked for.
	maxStrayBraces = 8
)

// reader is a Conn as its transport sees it.
type reader struct{ *Conn }

// Receive implements Receiver.
func (c reader) Receive(text []byte, during uint64) {
	defer fault.Recover(nil) // one message must not end the other calls
	text, valid := rawjson.ValidUnicode(text)
	if !valid {
		c.receiveBroken(text)
		return
	}
	if len(c.options.Masked) > 0 {
		text = rawjson.MaskStrings(text, c.options.Masked)
	}
	message, err := jsonrpc.Parse(text)
	if err != nil {
		c.skip(text)
		return
	}
	c.heard.Add(1)
	switch {
	case message.IsResponse():
		c.receiveReply(&message, text)
	case message.ID != nil:
		c.receiveRequest(&message, during)
	default:
		c.receiveNotification(&message, during)
	}
}

// receiveBroken spares the caller a timeout when its reply is not JSON, as when Python writes NaN.
func (c reader) receiveBroken(text []byte) {
	if id := replyID(jsonrpc.Outline(text)); id != 0 {
		c.Fail(id, fault.New(fault.ServerFailed, "server %q replied with invalid JSON", c.options.Name))
		return
	}
	// A print with no line end leaves its text in front of the next message.
	for start, tries := 0, 0; tries < maxStrayBraces && start < len(text); tries++ {
		next := bytes.Index(text[start+1:], []byte(`{"`))
		if next < 0 {
			break
		}
		start += 1 + next
		if rawjson.Valid(text[start:]) && rawjson.Get(text[start:], "jsonrpc") != nil {
			c.skip(text[:start])
			c.Receive(text[start:], 0)
			return
		}
	}
	c.skip(text)
}

func (c reader) skip(text []byte) {
	c.options.Log.Warn("skipped output that is not JSON-RPC", "text", c.loggable(text))
}

func (c reader) loggable(text []byte) string {
	// Redacting first keeps the cut from leaving half of a secret.
	redacted := c.options.Redact(string(text[:min(len(text), 4*maxLoggedText)]))
	return redacted[:min(len(redacted), maxLoggedText)]
}

// Fail implements Receiver.
func (c reader) Fail(id uint64, err error) {
	if errors.Is(err, ErrNotSent) {
		c.ended.Store(true)
	}
	c.finish(id, Event{Kind: Reply, Err: err})
}

// replyID returns the id of the response that an outline stands for, or 0.
func replyID(outline []byte) uint64 {
	if !rawjson.Valid(outline) {
		return 0
	}
	if message, err := jsonrpc.Parse(outline); err == nil && message.IsResponse() {
		return RequestID(message.ID)
	}
	return 0
}

// RequestID reads back an id or a progress token, which some servers return as a string.
func RequestID(raw []byte) uint64 {
	id, _ := strconv.ParseUint(string(bytes.Trim(raw, `"`)), 10, 64)
	return id
}

func (c reader) receiveReply(message *jsonrpc.Message, text []byte) {
	id := RequestID(message.ID)
	if id == 0 && message.ID == nil && message.Error != nil && rawjson.Get(text, "jsonrpc") != nil {
		c.receiveUnaddressedError(message.Error)
		return
	}
	if id == 0 {
		c.skip(text)
		return
	}
	reply := Event{Kind: Reply, Body: message.Result}
	if message.Error != nil {
		reply = Event{Kind: Reply, Err: jsonrpc.ParseError(message.Error)}
	} else if !rawjson.IsObject(message.Result) {
		reply.Body, reply.Err = nil, fault.New(fault.ServerFailed, "server %q replied with a result that is not an object", c.options.Name)
	}
	if pending := c.find(id); pending != nil && pending.subject != "" {
		c.worked.Store(true)
	}
	c.finish(id, reply)
}

// receiveUnaddressedError takes a server's word that it could not parse a request, which cannot name that request.
func (c reader) receiveUnaddressedError(text []byte) {
	failure := jsonrpc.ParseError(text)
	c.options.Log.Warn("server sent an error with no id", "error", c.loggable(text))
	if failure.Code == jsonrpc.CodeParse {
		c.finish(c.Router.soleCall(), Event{Kind: Reply, Err: failure})
	}
}

func (c reader) receiveRequest(message *jsonrpc.Message, during uint64) {
	switch method := message.Method; {
	case method == mcp.Ping: // the Go SDK's keepalive pings in every revision, and hangs up if nobody answers
		c.sendText(jsonrpc.Success(message.ID, []byte("{}")))
	case method == mcp.ListRoots && c.options.Roots != nil:
		c.sendText(jsonrpc.Success(message.ID, c.options.Roots))
	case method == mcp.Elicit, method == mcp.Sample, method == mcp.ListRoots && c.options.Session != nil && c.options.SessionRoots:
		c.Router.routeQuestion(message, during)
	default:
		c.sendText(jsonrpc.Failure(message.ID, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "the bridge does not offer %.100s", method)))
	}
}

func (c reader) receiveNotification(message *jsonrpc.Message, during uint64) {
	switch message.Method {
	case mcp.Progress:
		c.postTo(rawjson.Get(message.Params, mcp.MetaProgress), Event{Kind: Progress, Body: message.Params})
	case mcp.Acknowledged:
		c.postTo(rawjson.Get(message.Params, "_meta", mcp.MetaSubscription), Event{Kind: Acknowledged})
	case mcp.LogMessage:
		c.receiveLog(message.Params, during)
	case mcp.Cancelled:
		c.receiveCancellation(rawjson.Get(message.Params, "requestId"))
	default:
		c.options.Notify(message.Method, message.Params)
	}
}

// receiveCancellation takes a server's: of its question, or in the stateless revision of a listen.
func (c reader) receiveCancellation(id []byte) {
	if c.Router.withdraw(id) {
		return
	}
	if pending := c.find(RequestID(id)); pending != nil && pending.listens {
		c.finish(pending.frame.ID, Event{Kind: Reply, Body: []byte("{}")})
	}
}

func (c reader) postTo(id []byte, event Event) {
	if pending := c.find(RequestID(id)); pending != nil {
		pending.mailbox.post(event)
	}
}

func (c reader) receiveLog(params []byte, during uint64) {
	delivered := c.Router.routeLog(params, during)
	switch {
	case delivered:
	case c.options.Session != nil:
		c.options.Session.Hear(params)
	default:
		name, level := rawjson.String(rawjson.Get(params, "level")), slog.LevelDebug
		if mcp.LogWanted("info", name) {
			level = slog.LevelInfo
		}
		c.options.Log.Log(context.Background(), level, "server log", "severity", name, "data", c.loggable(rawjson.Get(params, "data")))
	}
}
