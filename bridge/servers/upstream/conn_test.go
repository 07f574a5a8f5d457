package upstream

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"mcpbridge/bridge/wire/fault"
)

// script is a transport whose server is the test.
type script struct {
	mu      sync.Mutex
	sent    []string
	stopped chan struct{}
}

func (s *script) Send(frame *Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, string(frame.Claim()))
}
func (s *script) Run(Receiver) error { <-s.stopped; return errors.New("stopped") }
func (s *script) Stop()              { close(s.stopped) }

func (s *script) saw(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(strings.Join(s.sent, "\n"), text)
}

func scripted(t *testing.T, test func(t *testing.T, conn *Conn, server *script)) {
	scriptedWith(t, NewAskers(nil), test)
}

func scriptedWith(t *testing.T, askers *Askers, test func(t *testing.T, conn *Conn, server *script)) {
	synctest.Test(t, func(t *testing.T) {
		server := &script{stopped: make(chan struct{})}
		conn := New(server, Options{Name: "s", Log: slog.New(slog.DiscardHandler), Redact: strings.Clone, Askers: askers})
		defer conn.Close()
		test(t, conn, server)
	})
}

func (c *Conn) say(format string, args ...any) {
	reader{c}.Receive(fmt.Appendf(nil, format, args...), 0)
}
func (c *Conn) tool(name, conversation string) *Pending {
	return c.Start(&Request{Method: "tools/call", Subject: name, Conversation: conversation})
}

const (
	question = `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}}`
	reply    = `{"jsonrpc":"2.0","id":%d,"result":{}}`
)

func TestAReplyBehindStrayOutputIsFound(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		for _, line := range []string{
			`working...{"id": %d, "jsonrpc": "2.0", "result": {}}`,
			`{"step": 1} {"result":{"a":{"b":1}},"jsonrpc":"2.0","id":%d}`,
		} {
			pending := conn.tool("t", "")
			conn.say(line, pending.frame.ID)
			if event := pending.Take(); event.Kind != Reply || event.Err != nil {
				t.Errorf("%s gave %+v", line, event)
			}
		}
	})
}

func TestAnUnusableReplyFailsItsCallAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		pending := conn.tool("t", "")
		conn.say(`{"jsonrpc":"2.0","id":%d,"result":{"x":NaN}}`, pending.frame.ID)
		if err := pending.Take().Err; !fault.Is(err, fault.ServerFailed) {
			t.Errorf("NaN gave %v", err)
		}
		pending = conn.tool("t", "")
		conn.say(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`)
		if err := pending.Take().Err; !fault.Is(err, fault.ServerError) {
			t.Errorf("a parse error gave %v", err)
		}
	})
}

func TestCallersThatDoNotReadShareABudgetAndOneThatReadsLosesNothing(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		conn.mailBudget.limit = 1 << 20
		progress := func(pending *Pending) {
			conn.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%d,"message":%q}}`,
				pending.frame.ID, strings.Repeat("x", 1000))
		}
		var deaf []*Pending
		reader := conn.tool("t", "")
		for range 20 {
			pending := conn.tool("t", "")
			for range 500 {
				progress(pending)
			}
			conn.say(reply, pending.frame.ID)
			deaf = append(deaf, pending)
			progress(reader)
			progress(reader)
			if first, second := reader.Take(), reader.Take(); first.Kind != Progress || second.Kind != Progress {
				t.Fatal("the reader lost an event")
			}
		}
		if conn.mailBudget.used.Load() > conn.mailBudget.limit+int64(len(deaf))*2*crowdedMailboxBytes {
			t.Errorf("the mailboxes hold %d bytes", conn.mailBudget.used.Load())
		}
		for _, pending := range deaf {
			pending.Abandon("left")
		}
		if conn.mailBudget.used.Load() != 0 {
			t.Errorf("%d bytes are still counted", conn.mailBudget.used.Load())
		}
	})
}
