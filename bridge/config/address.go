package config

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host name or address means this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// IsProtected reports whether what comes from a URL cannot be changed on its way: it is https, or http on loopback.
func IsProtected(address *url.URL) bool {
	return address.Scheme == "https" || address.Scheme == "http" && IsLoopback(address.Hostname())
}

// Origin spells a URL's origin as a browser does: scheme://host, in lower case and without a default port.
func Origin(address *url.URL) string { return address.Scheme + "://" + PlainHost(address) }

// PlainHost is Origin without the scheme.
func PlainHost(address *url.URL) string {
	host := address.Host
	if port := address.Port(); port == "" || address.Scheme == "http" && port == "80" || address.Scheme == "https" && port == "443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return LowerHost(host)
}

// LowerHost folds only ASCII. Unicode's rules would turn İ into the i of another domain.
func LowerHost(host string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, host)
}
