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
	if outbox.Offer([]byte("notice")) != nil {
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
