package config

import (
	"net/http"
	"net/url"
	"slices"
)

func isProxyURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme)
}

// ProxyFor is the http.Transport.Proxy of all that the bridge sends for a remote server.
func (s *Server) ProxyFor(request *http.Request) (*url.URL, error) {
	if s.Proxy == "" {
		return http.ProxyFromEnvironment(request)
	}
	return url.Parse(s.Proxy)
}
