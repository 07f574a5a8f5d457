package httpio

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// lingerOnUnreadBody gets a refusal to a client that is still sending, such as nginx with an upload.
// After "Connection: close", net/http would reset the connection, and a proxy would report 502 and count the bridge as down.
func lingerOnUnreadBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.Close || r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		body := &watchedBody{ReadCloser: r.Body}
		r.Body = body
		next.ServeHTTP(w, r)
		if !body.isRead.Load() {
			// A body over its limit is the only way to ask net/http for a lingering close.
			_, _ = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0))
		}
	})
}

type watchedBody struct {
	io.ReadCloser
	isRead atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.isRead.Store(true)
	}
	return n, err
}
