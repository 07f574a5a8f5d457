package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"mcpbridge/bridge/access/netaddr"
	"mcpbridge/bridge/storage"
)

const (
	maxDocumentURL   = 2048
	maxDocumentBytes = 16 << 10
	maxDocuments     = 1000
	maxFetches       = 32
	fetchWithin      = 5 * time.Second
	documentTTL      = 5 * time.Minute
)

var errNotPublic = errors.New("is not at a public address")

// documents reads client ID metadata documents, whose URL is the client_id. Anybody can name one, so each fetch is guarded and bounded.
type documents struct {
	http     *http.Client
	known    storage.Table
	fetching chan struct{}
}

func newDocuments(transport http.RoundTripper) *documents {
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &documents{
		http:  &http.Client{Transport: transport, Timeout: fetchWithin, CheckRedirect: noRedirects},
		known: storage.InMemory("client documents", maxDocuments), fetching: make(chan struct{}, maxFetches),
	}
}

// publicOnly judges the address that is dialled, since a name may resolve to another each time. It uses no proxy, which would hide that.
func publicOnly() http.RoundTripper {
	dialer := &net.Dialer{Control: refuseUnlessPublic}
	return &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: maxBody}
}

func refuseUnlessPublic(_, address string, _ syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !netaddr.IsPublic(parsed.Addr()) {
		return errNotPublic
	}
	return nil
}

func namesDocument(clientID string) bool { return strings.HasPrefix(clientID, "https://") }

// client's errors continue a sentence about the document.
func (d *documents) client(ctx context.Context, id string) (client, error) {
	address, err := url.Parse(id)
	if err != nil || len(id) > maxDocumentURL || address.User != nil || strings.Contains(id, "#") ||
		len(address.Path) < 2 || path.Clean(address.Path) != strings.TrimSuffix(address.Path, "/") {
		return client{}, errors.New("needs an https URL with a path, and with no user, fragment or dot segment")
	}
	text, _ := d.known.Get(ctx, id) // a table in memory does not fail
	if text != nil {
		return readDocument(id, address.Host, text)
	}
	text, mayKeep, err := d.fetch(ctx, id)
	if err != nil {
		return client{}, err
	}
	described, err := readDocument(id, address.Host, text)
	if err == nil && mayKeep {
		_, err = d.known.Of(address.Host).Add(ctx, id, text, documentTTL)
	}
	return described, err
}

func (d *documents) fetch(ctx context.Context, id string) (text []byte, mayKeep bool, err error) {
	select {
	case d.fetching <- struct{}{}:
		defer func() { <-d.fetching }()
	default:
		return nil, false, errors.New("cannot be fetched while so many others are: try again")
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, id, nil) // its URL has been parsed
	request.Header.Set("Accept", "application/json")
	response, err := d.http.Do(request)
	if err != nil { // one message for all causes, so that nobody learns which internal names exist
		return nil, false, errors.New("cannot be fetched: it must be served over https from a public address")
	}
	defer func() { _ = response.Body.Close() }()
	text, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDocumentBytes))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, false, fmt.Errorf("answers with status %d", response.StatusCode)
	case err != nil:
		return nil, false, fmt.Errorf("breaks off, or is over %d bytes", maxDocumentBytes)
	}
	caching := response.Header.Get("Cache-Control")
	return text, !strings.Contains(caching, "no-") && !strings.Contains(caching, "max-age=0"), nil
}

func readDocument(id, host string, text []byte) (client, error) {
	var document struct {
		registration
		ID          string   `json:"client_id"`
		AuthMethod  string   `json:"token_endpoint_auth_method"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	switch {
	case json.Unmarshal(text, &document) != nil:
		return client{}, errors.New("is not a client's metadata in JSON")
	case document.ID != id:
		return client{}, errors.New("names another client_id than its own URL")
	case document.AuthMethod != "" && document.AuthMethod != "none" && !slices.Contains(document.AuthMethods, "none"):
		return client{}, errors.New("wants client authentication, but this bridge has only public clients")
	}
	if refused := checkRegistration(document.registration); refused != nil {
		return client{}, fmt.Errorf("is refused: %w", refused)
	}
	return client{Name: document.Name, Redirects: document.Redirects, Publisher: host}, nil
}
