package httpio

import (
	"io"
	"net/http"
	"os"

	"mcpbridge/bridge/share"
)

// shortNotice covers the news that a list has changed, which nothing repeats. A stream bounds how many of them wait.
const shortNotice = 256

// Outbox counts the messages that wait for one stream in its Backlog. It is safe for concurrent use.
type Outbox struct {
	backlog *Backlog
	by      share.Claimant
}

// OutboxOf takes a writer that a Backlog watches. The Outbox may outlast its request.
func OutboxOf(w http.ResponseWriter) Outbox {
	watched := watcherOf(w)
	return Outbox{backlog: watched.backlog, by: watched.by}
}

// Pending is a message that waits in memory or in a file. It is for one goroutine at a time, and ends with Flush or Discard.
type Pending struct {
	parts [][]byte
	file  *os.File
	size  int64
	claim share.Claim
}

// Offer holds a message that may be dropped, and returns nil if memory has no room for it. A short one is always held.
func (o Outbox) Offer(parts ...[]byte) *Pending {
	pending := &Pending{parts: parts, size: int64(sizeOf(parts)), claim: o.backlog.memory.Claim(o.by)}
	if pending.size <= shortNotice {
		pending.claim.Force(pending.size)
		return pending
	}
	if !pending.claim.Resize(pending.size) {
		return nil
	}
	return pending
}

// Hold holds a message that must arrive. A large one for which memory has no room goes to a file.
func (o Outbox) Hold(parts ...[]byte) *Pending {
	pending := &Pending{parts: parts, size: int64(sizeOf(parts)), claim: o.backlog.memory.Claim(o.by)}
	if pending.size <= largeReply || pending.claim.Resize(pending.size) {
		return pending
	}
	file, _, err := spool(parts)
	if err == nil {
		pending.parts, pending.file, pending.claim = nil, file, o.backlog.disk.Claim(o.by)
	} else {
		o.backlog.warnOfNoSpool(err)
	}
	pending.claim.Force(pending.size)
	return pending
}

// Flush sends the message at once.
func (p *Pending) Flush(w http.ResponseWriter) error {
	defer p.Discard()
	if p.file != nil {
		if _, err := io.Copy(Paced(w), io.NewSectionReader(p.file, 0, p.size)); err != nil {
			return err
		}
	}
	return Flush(w, p.parts...)
}

// Discard frees what the message holds.
func (p *Pending) Discard() {
	p.claim.Release()
	if p.file != nil {
		discard(p.file)
	}
	p.parts, p.file = nil, nil
}
