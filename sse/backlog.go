package sse

import "strings"

// The methods here serve a protocol with events of its own, such as MCP. It
// writes its streams itself, and keeps a copy in a Buffer for readers who resume.

// Begin makes a stream that stays until Finish, and returns the id that resumes from its start.
func (b *Buffer) Begin(key Key) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.stream(key)
	s.held = true
	b.stopLingering(s)
	return key.ID + idSeparator + s.eventID(s.last())
}

// Append adds an event of one line as it is, and returns the id that resumes after it.
func (b *Buffer) Append(key Key, event []byte) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.add(key, event)
	return key.ID + idSeparator + s.eventID(s.last())
}

// Finish says that a stream gets no more events, so a reader who has had them all is done.
func (b *Buffer) Finish(key Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.streams[key]; s != nil {
		s.held, s.finished = false, true
		s.wakeReaders()
		b.lingerIfUnread(s)
	}
}

// CanResume reports whether anything follows, or may yet follow, an event of a stream.
func (b *Buffer) CanResume(key Key, lastEventID string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.streams[key]
	if s == nil {
		return false
	}
	after, _ := s.resume(withoutPickedID(lastEventID))
	return !s.finished || max(after, s.dropped) < s.last()
}

// Forget drops all of an owner's streams.
func (b *Buffer) Forget(owner string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for s := range b.byOwner[owner] {
		b.remove(s)
	}
}

// StreamOf returns the stream's id that an event id carries.
func StreamOf(eventID string) (id string, ok bool) {
	id, _, found := strings.Cut(eventID, idSeparator)
	return id, found && ValidID(id)
}
