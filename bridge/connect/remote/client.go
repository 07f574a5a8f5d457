package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/version"
)

const (
	connectWithin = 10 * time.Second
	maxIdle       = 128
	// idleFor is under the 5 s after which Node and uvicorn hang up: a request that crosses a hang-up cannot be sent again.
	idleFor      = 4 * time.Second
	pingAfter    = 30 * time.Second
	maxRedirects = 5
	maxErrorBody = 64 << 10

	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
)

// client speaks to one origin and no other. Its errors name no more of a URL than its origin.
type client struct {
	url     *url.URL
	headers http.Header
	pool    *http.Transport
	// account is nil if the settings give the server an Authorization header that is not a user's to mend.
	account upstream.Account
}

// unreachableError says that no connection was made, so the server saw nothing.
type unreachableError struct{ error }

func newClient(server *config.Server, account upstream.Account) (*client, error) {
	target, err := url.Parse(server.URL)
	if err != nil {
		return nil, errors.New("url is not a valid http:// or https:// URL")
	}
	c := &client{url: target, headers: http.Header{"User-Agent": {"mcp-bridge/" + version.Number}}, pool: &http.Transport{
		Proxy: server.ProxyFor, DialContext: (&net.Dialer{Timeout: connectWithin}).DialContext,
		TLSHandshakeTimeout: connectWithin, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: idleFor,
		MaxResponseHeaderBytes: 1 << 20, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter},
	}}
	if target.User != nil {
		password, _ := target.User.Password()
		(&http.Request{Header: c.headers}).SetBasicAuth(target.User.Username(), password)
	}
	for name, value := range server.Headers {
		c.headers.Set(name, strings.TrimSpace(value))
	}
	hasUsersKey := len(server.UserSecrets) > 0 && server.OAuth == nil
	if c.headers.Get("Authorization") == "" || hasUsersKey {
		c.account = account
	}
	return c, nil
}

func (c *client) close() { c.pool.CloseIdleConnections() }

// do sends a request with the account's token. A server that refuses the token has not acted on the request, so it is sent again.
func (c *client) do(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	if c.account == nil {
		return c.follow(ctx, method, target, header, body)
	}
	token, err := c.account.Token(ctx)
	for tries := 0; err == nil; tries++ {
		if token != "" {
			header = header.Clone()
			header.Set("Authorization", "Bearer "+token)
		}
		var response *http.Response
		response, err = c.follow(ctx, method, target, header, body)
		if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, err
		}
		// The first token may only have been looked up, and the second be the fresh one.
		token, err = c.account.Refused(ctx, token, response, tries >= 2)
		if token == "" && err == nil {
			return response, nil
		}
		discard(response)
	}
	return nil, err
}

// follow sends a request, and follows the redirects that keep its origin and its method.
func (c *client) follow(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	for range maxRedirects + 1 {
		response, err := c.roundTrip(ctx, method, target, header, body)
		if err != nil || !redirects(method, response) {
			return response, err
		}
		discard(response)
		target, err = c.resolve(target, response.Header.Get("Location"))
		if err != nil {
			return nil, fmt.Errorf("it redirects to %w", err)
		}
	}
	return nil, fmt.Errorf("it redirects more than %d times: check url", maxRedirects)
}

func redirects(method string, response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		return method == http.MethodGet
	}
	return false
}

func (c *client) roundTrip(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	// The pool asks for a second connection only if the server cannot have acted on the first.
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) }, GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	request.Header, request.Host = c.headers.Clone(), cmp.Or(c.headers.Get("Host"), request.Host)
	maps.Copy(request.Header, header)
	if request.Header.Get("Idempotency-Key")+request.Header.Get("X-Idempotency-Key") != "" {
		request.GetBody = nil // or the pool would repeat a request that may have run
	}
	response, err := c.pool.RoundTrip(request)
	if err != nil && !connected.Load() {
		return nil, unreachableError{fmt.Errorf("cannot reach %s: %w", config.Origin(target), err)}
	}
	return response, err
}

// resolve reads an address that the server gave, and refuses one that would take the headers elsewhere.
func (c *client) resolve(base *url.URL, reference string) (*url.URL, error) {
	target, err := base.Parse(reference)
	if err != nil {
		return nil, errors.New("an address that is not a URL")
	}
	if config.Origin(target) != config.Origin(c.url) {
		return nil, fmt.Errorf("another origin, %.100q: if you trust that one, put it in url", config.Origin(target))
	}
	return target, nil
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func isStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return succeeded(response) && kind == typeEvents
}

// discard closes a response and returns the start of its body. Reading it frees the connection for another request.
func discard(response *http.Response) []byte {
	defer func() { _ = response.Body.Close() }()
	if isStream(response) {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	return body
}
