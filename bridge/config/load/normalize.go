package load

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"
)

const maxPort = 65535

var hostName = regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*$`)

// normalize checks the settings that have a form of their own, and rewrites them in their one spelling.
func normalize(path string, v reflect.Value) error {
	switch path {
	case "port":
		if v.Int() > maxPort {
			return fmt.Errorf("%d is not a port: use 0 to %d", v.Int(), maxPort)
		}
	case "auth.token", "auth.adminToken":
		if strings.ContainsFunc(v.String(), func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return errors.New("the token holds a line end or control character, which no header can carry")
		}
	case "host":
		return rewrite(v, bindHost)
	case "corsOrigins":
		return rewrite(v, origin)
	case "allowedHosts":
		return rewrite(v, allowedHost)
	case "publicUrl":
		return rewrite(v, publicURL)
	}
	return nil
}

func rewrite(v reflect.Value, change func(string) (string, error)) error {
	if v.Kind() == reflect.String {
		text, err := change(strings.TrimSpace(v.String()))
		v.SetString(text)
		return err
	}
	for i := range v.Len() {
		if err := rewrite(v.Index(i), change); err != nil {
			return err
		}
	}
	return nil
}

func isHost(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || hostName.MatchString(strings.ToLower(name))
}

func bindHost(text string) (string, error) {
	host := strings.Trim(text, "[]")
	if !isHost(host) {
		return "", fmt.Errorf("%q is not an address or host name: write it like 127.0.0.1, and give the port with --port", text)
	}
	return host, nil
}

func allowedHost(text string) (string, error) {
	host := strings.ToLower(text)
	if !isHost(host) {
		host = (&url.URL{Host: host}).Hostname()
	}
	if !isHost(host) {
		return "", fmt.Errorf("%q is not a host name: write it like tools.example.com, with no scheme, path or wildcard", text)
	}
	return host, nil
}

// parseSite reads scheme://host[:port][/path], and lower-cases the host and drops a default port as a browser does.
func parseSite(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme == "" || u.User != nil || strings.ContainsAny(text, "?#") || !isHost(u.Hostname()) {
		return nil, false
	}
	port := u.Port()
	if number, err := strconv.Atoi(port); port != "" && (err != nil || number < 1 || number > maxPort) {
		return nil, false
	}
	u.Host = config.PlainHost(u)
	return u, true
}

func origin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	u, ok := parseSite(text)
	if !ok || u.Path != "" && u.Path != "/" {
		return "", fmt.Errorf("%q is not an origin: write scheme://host[:port], as in https://app.example.com, with no path or wildcard",
			config.HideSecrets(text, nil))
	}
	return config.Origin(u), nil
}

func publicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, ok := parseSite(text)
	if !ok || !isWebURL(text) || strings.Contains(strings.TrimRight(u.Path, "/"), "//") || strings.Contains(u.Path+"/", "/../") {
		return "", fmt.Errorf("%q is not a public URL: write it like https://tools.example.com/prefix, with no user, query or fragment",
			config.HideSecrets(text, nil))
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func isWebURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func checkOptionalURL(key, text string) error {
	if text != "" && !isWebURL(text) {
		return fmt.Errorf("%s must be an http or https URL", key)
	}
	return nil
}
