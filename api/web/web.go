// Package web serves the pages that are built into the binary. They load nothing from another
// origin, and use only relative URLs, so they work offline and behind a path prefix.
package web

import (
	"bytes"
	"cmp"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge/wire/fault"
)

//go:embed client.js elements.js elements-apps.js pages playground static third_party
var files embed.FS

// docsPolicy allows inline styles and a blob worker because ReDoc is built on them.
const docsPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
	"connect-src 'self'; worker-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// playgroundPolicy has the browser refuse any text that is given to it as markup.
const playgroundPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; frame-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Routes maps paths to their handlers, for GET and HEAD. A trailing * stands for any rest.
func Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"/":                               page("pages/playground.html", playgroundPolicy),
		"/client.js":                      newAsset("client.js"),
		"/elements.js":                    newAsset("elements.js"),
		"/elements-apps.js":               newAsset("elements-apps.js"),
		"/sign-in":                        page("pages/sign-in.html", playgroundPolicy),
		"/sign-in/keys":                   page("pages/keys.html", playgroundPolicy),
		"/docs":                           page("pages/docs.html", docsPolicy),
		"/functions/docs":                 page("pages/docs.html", docsPolicy),
		"/servers/:server/functions/docs": page("pages/docs.html", docsPolicy),
		"/redoc":                          page("pages/redoc.html", docsPolicy),
		"/assets/*":                       assets("playground", "static", "third_party"),
	}
}

// page serves HTML in which {{root}} stands for the way back to the bridge's root.
func page(name, policy string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		// The router drops a trailing slash from the path, but the browser still resolves against it.
		requested, _, _ := strings.Cut(r.RequestURI, "?")
		root := cmp.Or(strings.Repeat("../", max(0, strings.Count(requested, "/")-1)), "./")
		html, _ := files.ReadFile(name) // it is embedded
		newContent(bytes.ReplaceAll(html, []byte("{{root}}"), []byte(root))).serve(w, r, name)
	})
}

func assets(folders ...string) http.Handler {
	byPath := map[string]http.Handler{}
	for _, folder := range folders {
		names, _ := fs.Glob(files, folder+"/*") // only a malformed pattern fails
		for _, name := range names {
			byPath["/assets/"+strings.TrimSuffix(path.Base(name), ".gz")] = newAsset(name)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if found := byPath[r.URL.Path]; found != nil {
			found.ServeHTTP(w, r)
			return
		}
		problem := fault.New(fault.NotFound, "there is no such asset").Problem()
		httpio.Reply(w, http.StatusNotFound, "application/problem+json", problem.Bytes())
	})
}
