package sse

import (
	"bytes"
	"slices"
)

// labelMember is the last of a stored event's envelope, if it has a label. No reader is sent it.
const labelMember = `,"label":"`

// withLabel takes a label that needs no escapes.
func withLabel(event []byte, label string) []byte {
	if label == "" {
		return event
	}
	return append(event[:len(event)-1], labelMember+label+`"}`...)
}

func cutLabel(stored []byte) (event []byte, label string) {
	last := bytes.LastIndex(stored, []byte(`,"`))
	if last < 0 || !bytes.HasPrefix(stored[last:], []byte(labelMember)) {
		return stored, ""
	}
	return slices.Concat(stored[:last], []byte("}")), string(stored[last+len(labelMember) : len(stored)-len(`"}`)])
}

// accepted returns the entries that a reader may have, without their labels.
func (r *Reader) accepted(batch []Entry) []Entry {
	if r.Bare {
		return batch
	}
	kept := make([]Entry, 0, len(batch))
	for _, entry := range batch {
		event, label := cutLabel(entry.Event)
		if label == "" || r.Accepts == nil || r.Accepts(label) {
			kept = append(kept, Entry{entry.ID, event})
		}
	}
	return kept
}
