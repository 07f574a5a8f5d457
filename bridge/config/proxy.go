package config

import (
	"net/http"
	"net/url"
)

// ProxyFor is the http.Transport.Proxy of all that the bridge sends for a remote server.
func (s *Server) ProxyFor(request *http.Request) (*url.URL, error) {
	if s.Proxy == "" {
		return http.ProxyFromEnvironment(request)
	}
	return url.Parse(s.Proxy)
}
