package oauth

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

// pages draws the consent page, and the problems that cannot go back to a client.
type pages struct {
	template *template.Template
	policy   string
}

type page struct {
	Style   template.CSS
	Consent *consent
	Problem string
}

type consent struct {
	Bridge, Client, Host, Redirect string
	// Local is set when the redirect is to loopback, where any program could be listening.
	Local bool
	// Provider is empty when the page asks for a key.
	Provider        string
	Action, Request string
}

func newPages() *pages {
	styleHash := sha256.Sum256([]byte(pageStyle))
	return &pages{
		template: template.Must(template.New("page").Parse(pageSource)),
		// There is no form-action: browsers hold every later redirect to it, and clients and providers redirect onward.
		policy: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'; base-uri 'none'; frame-ancestors 'none'",
	}
}

func (p *pages) problem(w http.ResponseWriter, status int, text string) {
	p.write(w, status, page{Problem: text})
}

func (p *pages) write(w http.ResponseWriter, status int, view page) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", p.policy)
	// With no-referrer the form would post with Origin: null, which the bridge refuses.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	view.Style = template.CSS(pageStyle)
	_ = p.template.Execute(w, view) // only a browser that has left makes it fail
}
