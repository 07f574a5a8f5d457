package httpio

import (
	"bytes"
	"log/slog"
	"net/http/httptest"
	"testing"

	"mcpbridge/bridge/share"
)

func TestAnOutboxKeepsWithinMemoryAndLosesNoReply(t *testing.T) {
	const size = 2 * largeReply
	backlog, recorder := NewBacklog(2*size, slog.New(slog.DiscardHandler)), httptest.NewRecorder()
	outbox := OutboxOf(backlog.Watch(recorder, share.Claimant{Sole: true}))
	var held []*Pending
	var want []byte
	for n := range 5 {
		message := bytes.Repeat([]byte{byte(n)}, size)
		held, want = append(held, outbox.Hold(message)), append(want, message...)
	}
	if backlog.memory.Used() != 2*size || backlog.disk.Used() != 3*size {
		t.Errorf("%d bytes wait in memory, and %d on disk", backlog.memory.Used(), backlog.disk.Used())
	}
	if outbox.Offer(make([]byte, shortNotice+1)) != nil {
		t.Error("a notice was held beyond the budget")
	}
	outbox.Hold(make([]byte, size)).Discard()
	for _, pending := range held {
		if err := pending.Flush(recorder); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(recorder.Body.Bytes(), want) {
		t.Error("the messages arrived changed")
	}
	if left := backlog.memory.Used() + backlog.disk.Used(); left != 0 {
		t.Errorf("%d bytes are still counted", left)
	}
}

func TestALargeReplyCrowdsOutNoShortNotice(t *testing.T) {
	const size = 2 * largeReply
	backlog := NewBacklog(size+size/8, slog.New(slog.DiscardHandler))
	outbox := OutboxOf(backlog.Watch(httptest.NewRecorder(), share.Claimant{Name: "ann"}))
	defer outbox.Hold(make([]byte, size)).Discard()
	notice := outbox.Offer(Event("", "message", []byte(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`))...)
	if notice == nil {
		t.Fatal("the client will never learn that the tools have changed")
	}
	notice.Discard()
	if used := backlog.memory.Used(); used != size {
		t.Errorf("%d bytes are counted, want %d", used, size)
	}
}
