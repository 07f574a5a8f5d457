package web

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

const maxAppSources = 64

// appSource is the form of an origin that a view may declare. A wildcard needs a domain below a top-level one.
// A path may name a package on a CDN, as /npm/three@0.160.0/ does.
var appSource = regexp.MustCompile(`^(https?|wss?)://(\*\.[a-zA-Z0-9-]+\.)?[a-zA-Z0-9][a-zA-Z0-9.-]*(:\d{1,5})?(/[\w./@~+-]*)?$`)

// AppFrame serves the page that holds an MCP App's view. It has no origin, and its policy, which the view inherits,
// allows only what the query names. bridgeURL is one of the addresses that no view may name.
func AppFrame(bridgeURL string) http.HandlerFunc {
	frame := newAsset("pages/app-frame.html")
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Del("X-Frame-Options")
		w.Header().Set("Content-Security-Policy", appPolicy(r.URL.Query(), bridgeURL, "//"+r.Host))
		w.Header().Set("Referrer-Policy", "no-referrer")
		frame.ServeHTTP(w, r)
	}
}

func appPolicy(declared url.Values, bridge ...string) string {
	sources := func(kind string) string {
		named := declared[kind][:min(len(declared[kind]), maxAppSources)]
		return strings.Join(slices.DeleteFunc(slices.Clone(named), func(source string) bool {
			return !appSource.MatchString(source) || slices.ContainsFunc(bridge, func(own string) bool { return mayReach(source, own) })
		}), " ")
	}
	resources := sources("resourceDomains")
	return strings.Join([]string{
		"sandbox allow-scripts allow-forms", "default-src 'none'", "form-action 'none'", "worker-src blob: data:",
		// A view may run any script that it writes itself, so eval and blob: give it no more. Only the origins bound it.
		"script-src 'unsafe-inline' 'unsafe-eval' blob: data: " + resources, "style-src 'unsafe-inline' blob: data: " + resources,
		"img-src data: blob: " + resources, "media-src data: blob: " + resources, "font-src data: " + resources,
		"connect-src data: blob: " + sources("connectDomains"), "frame-src " + cmp.Or(sources("frameDomains"), "'none'"),
		"base-uri " + cmp.Or(sources("baseUriDomains"), "'none'"),
	}, "; ")
}

// mayReach errs towards yes: a policy lets http stand for https too, and this machine has many names.
func mayReach(source, bridge string) bool {
	from, _ := url.Parse(source) // it has the form of appSource
	own, err := url.Parse(bridge)
	if err != nil {
		return true
	}
	host := strings.TrimSuffix(strings.ToLower(from.Hostname()), ".")
	sameHost := config.Match(host, config.LowerHost(own.Hostname())) || config.IsLoopback(host) || strings.HasSuffix(host, ".localhost")
	return sameHost && (from.Port() == own.Port() || from.Port() == "" || own.Port() == "")
}
