package sse

import (
	"crypto/rand"
	"strings"
)

const (
	maxIDLength = 128
	// idSeparator joins a picked id to an event's own. No id holds it.
	idSeparator = "~"
)

// ValidID reports whether a client may name a stream so.
func ValidID(id string) bool {
	return id != "" && len(id) <= maxIDLength && strings.IndexFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	}) < 0
}

// PickID returns the id for a reader that named none: the one that it had before it reconnected, or a new one.
func PickID(lastEventID string) string {
	if id, ok := StreamOf(lastEventID); ok {
		return id
	}
	return rand.Text()
}

func withoutPickedID(lastEventID string) string {
	return lastEventID[strings.LastIndex(lastEventID, idSeparator)+1:]
}
