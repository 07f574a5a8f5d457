package sse

import "strings"

// The methods here serve a protocol with events of its own, such as MCP. It
// writes its streams itself, and keeps a copy in the hub for readers who resume.

// Begin makes a stream that stays until Finish, and returns the id that resumes from its start.
func (h *Hub) Begin(key Key) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.stream(key)
	s.held = true
	h.stopLingering(s)
	return key.ID + idSeparator + s.eventID(s.last())
}

// Append adds an event of one line as it is, and returns the id that resumes after it.
func (h *Hub) Append(key Key, event []byte) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.add(key, event)
	return key.ID + idSeparator + s.eventID(s.last())
}

// Finish says that a stream gets no more events, so a reader who has had them all is done.
func (h *Hub) Finish(key Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.streams[key]; s != nil {
		s.held, s.finished = false, true
		s.wakeReaders()
		h.lingerIfUnread(s)
	}
}

// CanResume reports whether anything follows, or may yet follow, an event of a stream.
func (h *Hub) CanResume(key Key, lastEventID string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.streams[key]
	if s == nil {
		return false
	}
	after, _ := s.resume(withoutPickedID(lastEventID))
	return !s.finished || max(after, s.dropped) < s.last()
}

// Forget drops all of an owner's streams.
func (h *Hub) Forget(owner string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for s := range h.byOwner[owner] {
		h.remove(s)
	}
}

// StreamOf returns the stream's id that an event id carries.
func StreamOf(eventID string) (id string, ok bool) {
	id, _, found := strings.Cut(eventID, idSeparator)
	return id, found && ValidID(id)
}
