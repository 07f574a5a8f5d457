package streamable

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// standaloneStream names the stream of a session's GET. Those of its POSTs are numbered.
const standaloneStream = "s"

// standalone is the way to a session's client for messages that belong to no request.
type standalone struct {
	backlog *sse.Buffer
	session string
}

func (s standalone) Send(message []byte) {
	s.backlog.Append(sse.Key{Owner: s.session, ID: standaloneStream}, rawjson.OneLine(message))
}

// response is the reply to one POST: JSON, unless something must be streamed first.
type response struct {
	writer http.ResponseWriter
	// session is nil for a stateless caller, whose stream cannot be resumed.
	session *session

	mu sync.Mutex
	// mayStream is false for a client that takes no stream, and once the reply is ready.
	mayStream bool
	silence   *time.Timer
	streaming bool
	key       sse.Key
	gone      bool
}

func newResponse(r *httpRequest, session *session) *response {
	p := &response{writer: r.Writer, session: session, mayStream: r.takesStream()}
	if p.mayStream {
		p.mu.Lock() // keepAlive reads the timer
		defer p.mu.Unlock()
		p.silence = time.AfterFunc(httpio.KeepaliveAfter, p.keepAlive)
	}
	return p
}

// keepAlive turns a response that has been silent into a stream, and keeps that open.
func (p *response) keepAlive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mayStream && !p.gone {
		p.begin()
		p.write([]byte(httpio.Keepalive))
		p.silence.Reset(httpio.KeepaliveAfter)
	}
}

// editHeader does nothing once the headers have been sent.
func (p *response) editHeader(edit func(http.Header)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.streaming {
		edit(p.writer.Header())
	}
}

// Send implements methods.Outlet.
func (p *response) Send(message []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.mayStream:
		p.begin()
		p.write(p.event(message)...)
	case p.session != nil:
		standalone{p.session.backlog, p.session.ID}.Send(message)
	}
}

func (p *response) begin() {
	if p.streaming {
		return
	}
	p.streaming = true
	httpio.BeginStream(p.writer)
	if p.session == nil {
		return
	}
	p.key = sse.Key{Owner: p.session.ID, ID: strconv.FormatUint(p.session.lastStream.Add(1), 10)}
	start := p.session.backlog.Begin(p.key)
	// An event with no data gives the client an id to resume from. Older clients choke on it.
	if p.session.Revision >= mcp.LatestHandshake {
		p.write([]byte("id: " + start + "\nretry: 1000\ndata: \n\n"))
	}
}

// event frames a message, and keeps it for a session that resumes.
func (p *response) event(message []byte) [][]byte {
	rawjson.OneLine(message)
	id := ""
	if p.session != nil {
		id = p.session.backlog.Append(p.key, message)
	}
	return httpio.Event(id, "message", message)
}

func (p *response) write(parts ...[]byte) {
	if !p.gone {
		p.gone = httpio.Flush(p.writer, parts...) != nil
	}
}

// finish sends the reply. Nothing is written after it.
func (p *response) finish(id []byte, reply methods.Reply) error {
	if !p.stop() {
		return writeReply(p.writer, id, reply)
	}
	p.endStream(reply.Bytes(id))
	return nil
}

// stop ends the keepalives, and reports whether the response has become a stream.
func (p *response) stop() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mayStream {
		p.silence.Stop()
	}
	p.mayStream = false
	return p.streaming
}

func (p *response) endStream(last ...[]byte) {
	var parts [][]byte
	for _, message := range last {
		if len(message) > 0 {
			parts = append(parts, p.event(message)...)
		}
	}
	if p.session != nil {
		p.session.backlog.Finish(p.key)
	}
	httpio.EndStream(p.writer, parts...)
}
