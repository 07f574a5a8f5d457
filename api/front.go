package api

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"mcpbridge/api/httpio"
	"mcpbridge/sse"
)

// ServeHTTP does what every request needs before it is routed: headers, the site guard, and counting.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	trimTrailingSlash(r)
	s.setCommonHeaders(w.Header(), r)
	c := s.router.AcquireContext()
	defer s.router.ReleaseContext(c)
	c.Reset(r, s.backlog.Watch(w))
	defer func() {
		cause := recover()
		if cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so, and cuts the reply short
			panic(cause)
		}
		if cause != nil {
			s.log.Error("a handler panicked", "cause", cause, "stack", string(debug.Stack()))
			s.writeError(errors.New("the bridge failed on this request: see its log"), c)
		}
		s.count(r, c.Path(), c.Response().Status, w.Header(), time.Since(started))
	}()

	if s.forwarder != nil && s.forwarder.misdirected(r) {
		c.Response().WriteHeader(http.StatusMisdirectedRequest)
		return
	}
	answered, err := s.guardSite(c.Response(), r)
	if err == nil && !answered {
		s.router.Router().Find(r.Method, routingPath(r), c)
		err = c.Handler()(c)
	}
	if err != nil {
		s.writeError(err, c)
	}
}

func routingPath(r *http.Request) string {
	if r.URL.RawPath != "" {
		return r.URL.RawPath
	}
	return r.URL.Path
}

func trimTrailingSlash(r *http.Request) {
	if path := routingPath(r); len(path) > 1 && strings.HasSuffix(path, "/") {
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
	}
}

func (s *Server) setCommonHeaders(header http.Header, r *http.Request) {
	id := r.Header.Get("X-Request-Id")
	if !sse.ValidID(id) {
		id = s.requestPrefix + strconv.FormatUint(s.lastRequest.Add(1), 36)
	}
	// One array holds all the values, since this runs for every request. "0" turns off a filter that itself leaked.
	values := []string{"nosniff", "DENY", "0", id}
	header["X-Content-Type-Options"] = values[0:1:1]
	header["X-Frame-Options"] = values[1:2:2]
	header["X-Xss-Protection"] = values[2:3:3]
	header["X-Request-Id"] = values[3:4:4]
	if r.TLS != nil || strings.HasPrefix(s.settings.PublicURL, "https:") {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

func (s *Server) count(r *http.Request, route string, status int, header http.Header, took time.Duration) {
	if s.log.Enabled(r.Context(), slog.LevelDebug) {
		// The route stands for the URL, which may hold a ticket, a stream's id or a pasted secret.
		s.log.Debug("request", "method", r.Method, "route", route, "status", status, "took", took, "id", header.Get("X-Request-Id"))
	}
	if contentType := header["Content-Type"]; len(contentType) > 0 && contentType[0] == httpio.EventStream {
		took = 0
	}
	s.gateway.Metrics.Request(status, took)
}
