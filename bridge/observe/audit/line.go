// Package audit keeps the ledger: one hash-linked JSON line for every outcome.
// The format is stored data, described in docs/audit.md: members may be added, and none may change.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxField = 1024
	// maxLine is above twelve fields of maxField bytes that all need escapes.
	maxLine    = 128 << 10
	timeLayout = "2006-01-02T15:04:05.000000Z"
	lineStart  = `{"seq":`
	hashStart  = `,"hash":"`
	hashSize   = 2 * sha256.Size
	// sealSize is the length of what follows the hashed part of a line.
	sealSize = len(hashStart) + hashSize + len(`"}`)
)

// Entry is one outcome. Org, Actor, Approval and Exhausted are written only when set.
type Entry struct {
	Principal, Org, Actor   string
	Method, Server, Tool    string
	Decision, Rule, Outcome string
	Approval, Exhausted     string
	// Request is the id that the reply has too.
	Request  string
	Duration time.Duration
	// Arguments is never written, only its digest.
	Arguments []byte

	detail string
}

// note is a line about the ledger itself.
func note(event, detail string) []byte {
	e := Entry{Principal: "bridge", Method: "ledger/" + event, Decision: "flag", Rule: "ledger", Outcome: event, detail: detail}
	return e.body(time.Now())
}

// body encodes the members that do not depend on the line's place in the chain.
func (e *Entry) body(now time.Time) []byte {
	body := appendText(nil, "time", now.UTC().Format(timeLayout))
	for _, member := range [][2]string{
		{"principal", e.Principal}, {"org", e.Org}, {"actor", e.Actor}, {"method", e.Method}, {"server", e.Server}, {"tool", e.Tool},
		{"decision", e.Decision}, {"rule", e.Rule}, {"outcome", e.Outcome}, {"approval", e.Approval},
		{"exhausted", e.Exhausted}, {"request_id", e.Request}, {"detail", e.detail},
	} {
		if member[1] != "" || !slices.Contains([]string{"org", "actor", "approval", "exhausted", "request_id", "detail"}, member[0]) {
			body = appendText(body, member[0], member[1])
		}
	}
	milliseconds := strconv.FormatFloat(float64(e.Duration.Microseconds())/1000, 'f', -1, 64)
	return fmt.Appendf(body, `,"duration_ms":%s,"args_sha256":"%x"`, milliseconds, sha256.Sum256(e.Arguments))
}

// appendText writes printable ASCII only, so that no reader sees a line end or a terminal command in a value.
func appendText(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, `,"`...), name...), `":"`...)
	for i, r := range value {
		switch {
		case i >= maxField:
			return append(dst, `..."`...)
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r >= ' ' && r <= '~':
			dst = append(dst, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
	}
	return append(dst, '"')
}

// Head names a line, and through its hash every line before it. The zero Head comes before the first line.
type Head struct {
	Seq  int64
	Hash [sha256.Size]byte
}

// String gives SEQ:HASH.
func (h Head) String() string { return fmt.Sprintf("%d:%x", h.Seq, h.Hash) }

// ParseHead reads SEQ:HASH.
func ParseHead(text string) (Head, error) {
	number, digits, _ := strings.Cut(strings.TrimSpace(text), ":")
	seq, badSeq := strconv.ParseInt(number, 10, 64)
	hash, badHash := hex.DecodeString(digits)
	if badSeq != nil || badHash != nil || seq < 0 || len(hash) != sha256.Size {
		return Head{}, errors.New("a head is SEQ:HASH, as `bridge audit verify` prints it")
	}
	return Head{seq, [sha256.Size]byte(hash)}, nil
}

// linesAfter makes bodies into the lines that follow h, and gives the new head.
func (h Head) linesAfter(bodies [][]byte) (text []byte, last Head) {
	for _, body := range bodies {
		hashed := fmt.Appendf(nil, `%s%d%s,"prev":"%x"`, lineStart, h.Seq+1, body, h.Hash[:])
		h = Head{h.Seq + 1, sha256.Sum256(hashed)}
		text = fmt.Appendf(text, "%s%s%x\"}\n", hashed, hashStart, h.Hash[:])
	}
	return text, h
}

// headOf reads the seq and hash that a line claims, without checking them.
func headOf(line []byte) (head Head, ok bool) {
	line = bytes.TrimRight(line, "\r\n")
	hashed := len(line) - sealSize
	if hashed < len(lineStart) || !bytes.HasPrefix(line, []byte(lineStart)) ||
		!bytes.HasPrefix(line[hashed:], []byte(hashStart)) || !bytes.HasSuffix(line, []byte(`"}`)) {
		return Head{}, false
	}
	number, _, _ := bytes.Cut(line[len(lineStart):], []byte(","))
	head, err := ParseHead(string(number) + ":" + string(line[hashed+len(hashStart):][:hashSize]))
	return head, err == nil && bytes.HasSuffix(line[:len(line)-2], hex.AppendEncode(nil, head.Hash[:]))
}

// torn reports whether an interrupted write could have left this fragment. A power cut can leave zero bytes.
func torn(fragment []byte) bool {
	fragment = bytes.TrimRight(fragment, "\x00")
	return bytes.HasPrefix(fragment, []byte(lineStart)) || strings.HasPrefix(lineStart, string(fragment))
}

// record is a decoded line.
type record struct {
	Seq        int64     `json:"seq"`
	Time       time.Time `json:"time"`
	Principal  string    `json:"principal"`
	Org        string    `json:"org"`
	Actor      string    `json:"actor"`
	Method     string    `json:"method"`
	Server     string    `json:"server"`
	Tool       string    `json:"tool"`
	Decision   string    `json:"decision"`
	Rule       string    `json:"rule"`
	Outcome    string    `json:"outcome"`
	Detail     string    `json:"detail"`
	DurationMS float64   `json:"duration_ms"`
	Arguments  string    `json:"args_sha256"`
	Prev       string    `json:"prev"`
	Hash       string    `json:"hash"`
}

func decode(line []byte) (r record, err error) {
	if rawjson.Unmarshal(line, &r) != nil || r.Hash == "" {
		return r, errors.New("a line is not a ledger line: `bridge audit verify` names it")
	}
	return r, nil
}
