package forward

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge/cluster"
)

const (
	// roleOf carries the sealed name of the user whom one node asks another about, and role the answer.
	roleOf, role = "X-Bridge-Role-Of", "X-Bridge-Role"
	askTimeout   = 2 * time.Second
	// askTTL allows for clocks that differ.
	askTTL = time.Hour
)

// Others returns the nodes that a request for the whole cluster must be repeated on. There are none if it is such a repeat.
func (f *Forwarder) Others(request *http.Request) []string {
	if isForwarded(request) {
		return nil
	}
	return f.Peers(request.Context())
}

// Repeat sends a request that has no body to another node too. The caller closes the reply's body.
func (f *Forwarder) Repeat(ctx context.Context, original *http.Request, node string) (*http.Response, error) {
	request := original.Clone(ctx)
	request.RequestURI = ""
	request.Body, request.ContentLength, request.TransferEncoding = nil, 0, nil
	return f.send(request, node)
}

// Ask implements cluster.Members.
func (f *Forwarder) Ask(ctx context.Context, node, user string) (cluster.Role, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set(roleOf, f.sealer.Seal(roleOf, []byte(user), time.Now().Add(askTTL)))
	response, err := f.send(request, node)
	if errors.Is(err, errNodeGone) {
		return cluster.Absent, nil
	}
	if err != nil {
		return "", errUnreachable
	}
	_ = response.Body.Close()
	if response.Header.Get(role) == "" {
		return "", errUnreachable
	}
	return cluster.Role(response.Header.Get(role)), nil
}

// AnswerPeers is the middleware that answers another node's Ask.
func (f *Forwarder) AnswerPeers(affinity *cluster.Affinity) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			sealed := c.Request().Header.Get(roleOf)
			if sealed == "" {
				return next(c)
			}
			user, err := f.sealer.Open(roleOf, sealed)
			if err != nil {
				return c.NoContent(http.StatusForbidden)
			}
			c.Response().Header().Set(role, string(affinity.Role(string(user))))
			return c.NoContent(http.StatusNoContent)
		}
	}
}

// send makes a request of another node, and abandons it if that node is given up.
func (f *Forwarder) send(request *http.Request, node string) (*http.Response, error) {
	peer, target, err := f.find(request.Context(), node)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(peer.Alive, cancel)
	release := func() {
		stop()
		cancel()
	}
	request = request.WithContext(ctx)
	request.URL.Scheme, request.URL.Host = target.Scheme, target.Host
	request.Header.Add(forwardedTo, node)
	response, err := f.transport(peer).RoundTrip(request)
	if err != nil {
		release()
		dial, _ := errors.AsType[*net.OpError](err)
		if peer.Alive.Err() != nil || dial != nil && isRefused(dial) {
			return nil, errNodeGone
		}
		return nil, err
	}
	response.Body = releasingBody{response.Body, release}
	if response.StatusCode == http.StatusMisdirectedRequest {
		_ = response.Body.Close()
		return nil, errNodeGone
	}
	return response, nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
