package httpio

import "net/http"

// BaseURL is where a request's sender has reached the bridge. It is for links that go back to that sender alone, since they chose it.
func BaseURL(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
