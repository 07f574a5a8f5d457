package excerpt

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"mcpbridge/bridge/wire/rawjson"
)

// window counts the characters of a text, and keeps only those in a range. So a part of a large result takes little memory.
type window struct {
	from, to, count int
	kept            strings.Builder
}

func (w *window) String() string { return w.kept.String() }

func (w *window) line(text []byte) {
	w.beginLine()
	w.kept.Write(w.take(text, plainWidth))
}

// quotedLine takes a valid JSON string.
func (w *window) quotedLine(quoted []byte) {
	w.beginLine()
	if part := w.take(quoted[1:len(quoted)-1], escapedWidth); len(part) > 0 {
		w.kept.WriteString(rawjson.String([]byte(`"` + string(part) + `"`)))
	}
}

func (w *window) beginLine() {
	if w.count > 0 {
		w.kept.Write(w.take([]byte("\n"), plainWidth))
	}
}

// take counts a text, and returns the part that lies in the range. width gives the bytes of a text's first character.
func (w *window) take(text []byte, width func([]byte) int) []byte {
	var start, end int
	for at := 0; at < len(text); w.count++ {
		at += width(text[at:])
		if w.count < w.from {
			start = at
		}
		if w.count < w.to {
			end = at
		}
	}
	return text[start:end]
}

func plainWidth(text []byte) int {
	_, size := utf8.DecodeRune(text)
	return size
}

func escapedWidth(text []byte) int {
	const unit = len(`\u0000`)
	switch {
	case text[0] != '\\':
		return plainWidth(text)
	case text[1] != 'u':
		return 2
	case isHighSurrogate(text) && bytes.HasPrefix(text[unit:], []byte(`\u`)):
		return 2 * unit
	}
	return unit
}

func isHighSurrogate(escape []byte) bool {
	return (escape[2] == 'd' || escape[2] == 'D') && strings.IndexByte("89abAB", escape[3]) >= 0
}
