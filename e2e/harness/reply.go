package harness

import (
	"net/http"
	"strings"
	"testing"
)

// Reply is a whole HTTP reply. Its Value is the body or, of an event stream, the last message.
type Reply struct {
	Value
	Status int
	Header http.Header
	Body   string
	// Events holds the messages of an event stream.
	Events  []Event
	request string
}

func newReply(t testing.TB, res *http.Response, body string) *Reply {
	r := &Reply{Value: Parse(t, body), Status: res.StatusCode, Header: res.Header, Body: body}
	r.request = res.Request.Method + " " + res.Request.URL.RequestURI()
	if isStream(res) {
		readEvents(t, strings.NewReader(body), func(e Event) bool {
			r.Events, r.Value = append(r.Events, e), e.Value
			return true
		})
	}
	return r
}

// Want checks the status.
func (r *Reply) Want(status int) *Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d: %s", r.request, r.Status, status, clip(r.Body, 2000))
	}
	return r
}

// WantHeader checks a header's value; an empty one means that it is absent.
func (r *Reply) WantHeader(name, value string) *Reply {
	r.t.Helper()
	if got := r.Header.Get(name); got != value {
		r.t.Fatalf("%s: %s is %q, want %q", r.request, name, got, value)
	}
	return r
}

// Problem checks for a problem document with a status, a code and a detail that holds each text.
func (r *Reply) Problem(status int, code string, texts ...string) *Reply {
	r.t.Helper()
	r.Want(status).Is("code", code)
	Contains(r.t, r.Header.Get("Content-Type"), "application/problem+json")
	if r.Str("detail") == "" {
		r.t.Fatalf("%s: no detail in %s", r.request, r.Body)
	}
	Contains(r.t, r.Str("detail"), texts...)
	return r
}

// Text is the first text block of a tool's result, from REST or from JSON-RPC.
func (r *Reply) Text() string {
	r.t.Helper()
	if r.At("jsonrpc").Exists() {
		return r.Str("result.content.0.text")
	}
	return r.Str("content.0.text")
}

// Says checks the first text block of a tool's result.
func (r *Reply) Says(text string) *Reply {
	r.t.Helper()
	if got := r.Text(); got != text {
		r.t.Fatalf("%s: the text is %q, want %q", r.request, clip(got, 2000), clip(text, 2000))
	}
	return r
}
