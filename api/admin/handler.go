package admin

import (
	"embed"
	"maps"
	"net/http"
	"strings"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/api/web"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

//go:embed page
var page embed.FS

// policy has the browser load nothing from elsewhere, and refuse any text that is given to it as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type handler struct {
	access      *access
	files, data map[string]http.Handler
}

func newHandler(reports *reports, access *access) *handler {
	return &handler{
		access: access,
		files: map[string]http.Handler{
			"/":                 file("index.html", "text/html"),
			"/status.js":        file("status.js", "text/javascript"),
			"/status.css":       file("status.css", "text/css"),
			"/assets/theme.css": web.Routes()["/assets/*"],
		},
		data: map[string]http.Handler{
			"/metrics":        reports.app.Metrics.Prometheus(),
			"/api/v1/status":  document(reports.status),
			"/api/v1/servers": document(reports.servers),
			"/api/v1/users":   document(reports.users),
			"/api/v1/stats":   document(reports.stats),
			"/api/v1/audit":   document(reports.audit),
		},
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	maps.Copy(header, guard.Protective)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if r.TLS != nil {
		header.Set("Strict-Transport-Security", "max-age=31536000")
	}
	route, open := h.files[r.URL.Path]
	if !open {
		route = h.data[strings.TrimSuffix(r.URL.Path, "/")]
	}
	switch err := h.access.admit(r, open); {
	case err != nil:
		refuse(w, err)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		refuse(w, fault.New(fault.MethodNotAllowed, "the admin listener is read-only: use GET"))
	case route == nil:
		refuse(w, fault.New(fault.NotFound, "the admin listener has /, /metrics, and /api/v1/ followed by status, servers, stats or audit"))
	default:
		route.ServeHTTP(w, r)
	}
}

func file(name, mediaType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}

func document(report func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := report(r)
		if err != nil {
			refuse(w, err)
			return
		}
		httpio.Reply(w, http.StatusOK, httpio.JSON, rawjson.Marshal(body))
	}
}

func refuse(w http.ResponseWriter, err error) {
	failure := fault.From(err)
	if failure.Code == fault.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	httpio.Reply(w, failure.Status(), "application/problem+json", failure.Problem().Bytes())
}
