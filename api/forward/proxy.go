package forward

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// forwardedTo names the nodes that a request has been passed to, which stops a loop and shows a stale address.
const (
	forwardedTo = "X-Bridge-Node"
	// maxHops allows for a stale cache, a draining owner and its deputy.
	maxHops = 4
)

var (
	// errNodeGone says that a request's owner node has died, so this one must answer for it.
	errNodeGone    = errors.New("the node is gone")
	errUnreachable = fault.New(fault.ServerUnavailable, "the node that holds this could not be reached: try again")
)

// Forwarder is a reverse proxy to the other nodes, and implements cluster.Members. It is safe for concurrent use.
type Forwarder struct {
	*redis.Cluster
	sealer *seal.Sealer
	log    *slog.Logger
	// transports holds one for each live peer.
	transports sync.Map
	streams    context.Context
	endStreams context.CancelFunc
}

// New makes the forwarder of one node.
func New(cluster *redis.Cluster, secret []byte, log *slog.Logger) *Forwarder {
	streams, endStreams := context.WithCancel(context.Background())
	return &Forwarder{Cluster: cluster, sealer: seal.New(secret), log: log, streams: streams, endStreams: endStreams}
}

// EndStreams ends the streams that pass through this node, which would hold a shutdown up for ever.
func (f *Forwarder) EndStreams() { f.endStreams() }

// RefuseMisdirected is the middleware that turns away a request for a node that had this one's address before.
func (f *Forwarder) RefuseMisdirected(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if hops := c.Request().Header[forwardedTo]; len(hops) > 0 && hops[len(hops)-1] != f.Node {
			return c.NoContent(http.StatusMisdirectedRequest)
		}
		return next(c)
	}
}

func isForwarded(r *http.Request) bool { return len(r.Header[forwardedTo]) > 0 }

// find returns a node with its address, or errNodeGone.
func (f *Forwarder) find(ctx context.Context, node string) (*redis.Peer, *url.URL, error) {
	peer, err := f.Peer(ctx, node)
	if err != nil {
		return nil, nil, err
	}
	if peer == nil {
		return nil, nil, errNodeGone
	}
	target, err := url.Parse(peer.URL)
	if err != nil {
		return nil, nil, errUnreachable
	}
	return peer, target, nil
}

// forward answers the request through another node. It returns errNodeGone if that node is dead and cannot have seen the request.
func (f *Forwarder) forward(c echo.Context, node string) error {
	peer, target, err := f.find(c.Request().Context(), node)
	if err != nil {
		return err
	}
	if len(c.Request().Header[forwardedTo]) >= maxHops {
		return errUnreachable
	}
	ctx, cancel := context.WithCancel(c.Request().Context())
	defer cancel()
	defer context.AfterFunc(peer.Alive, cancel)()
	endAtShutdown := func() {
		stop := context.AfterFunc(f.streams, cancel)
		context.AfterFunc(ctx, func() { stop() })
	}
	if isWait(c.Request()) || c.Request().Header.Get(mcp.HeaderMethod) == mcp.Listen {
		endAtShutdown()
	}

	incoming := c.Request().WithContext(ctx)
	incoming.Body = io.NopCloser(bytes.NewReader(guard.Body(c)))
	incoming.ContentLength = int64(len(guard.Body(c)))
	incoming.TransferEncoding = nil
	var failure error
	proxy := httputil.ReverseProxy{
		Transport: f.transport(peer), ErrorLog: slog.NewLogLogger(f.log.Handler(), slog.LevelDebug),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = target.Scheme, target.Host
			request.Out.Header.Add(forwardedTo, node)
			request.Out.Header.Set("X-Request-Id", c.Response().Header().Get("X-Request-Id"))
		},
		ModifyResponse: func(response *http.Response) error {
			if c.Request().Method == http.MethodGet && isStream(response) {
				endAtShutdown()
			}
			return takeResponse(c, response)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	proxy.ServeHTTP(httpio.Paced(c.Response()), incoming)
	return f.explain(c, node, peer, failure)
}

func isStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), httpio.EventStream)
}

func onlyListens(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Header.Get(mcp.HeaderMethod) == mcp.Listen
}

func takeResponse(c echo.Context, response *http.Response) error {
	if response.StatusCode == http.StatusMisdirectedRequest {
		return errNodeGone
	}
	if isStream(response) {
		// A running call keeps its request's slot, as on one node. Refused, it would be cut off, and its retry would run it twice.
		if err := guard.ClaimOf(c).BecomeStream(); err != nil && onlyListens(c.Request()) {
			return err
		}
	}
	clear(c.Response().Header()) // the other node has set the same ones
	return nil
}

func (f *Forwarder) explain(c echo.Context, node string, peer *redis.Peer, failure error) error {
	dial, _ := errors.AsType[*net.OpError](failure)
	failedToDial := dial != nil && dial.Op == "dial"
	_, known := errors.AsType[*fault.Error](failure)
	switch {
	case failure == nil || known || errors.Is(failure, errNodeGone):
		return failure
	case c.Request().Context().Err() != nil:
		return context.Cause(c.Request().Context())
	case failedToDial && (isRefused(dial) || peer.Alive.Err() != nil):
		f.log.Warn("a node does not take connections: if it runs, set its redis.advertise", "node", node, "address", peer.URL)
		return errNodeGone
	case c.Request().Method == http.MethodGet && peer.Alive.Err() != nil:
		return errNodeGone
	case c.Request().Method == http.MethodGet, failedToDial:
		return errUnreachable
	}
	return fault.New(fault.ServerFailed, "the bridge node that took this request has died or stopped answering")
}

func (f *Forwarder) transport(peer *redis.Peer) http.RoundTripper {
	if known, ok := f.transports.Load(peer); ok {
		return known.(http.RoundTripper)
	}
	fresh := newPeerTransport(peer.Certificate)
	transport, _ := f.transports.LoadOrStore(peer, fresh)
	context.AfterFunc(peer.Alive, func() {
		f.transports.Delete(peer)
		fresh.CloseIdleConnections()
	})
	return transport.(http.RoundTripper)
}

func newPeerTransport(certificate []byte) *http.Transport {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, DisableCompression: true,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: httpio.IdleTimeout / 2,
	}
	if certificate != nil {
		// A node is known by the certificate that it announced, which names the public host and not the node's address.
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			if digest := sha256.Sum256(state.PeerCertificates[0].Raw); !bytes.Equal(digest[:], certificate) {
				return errors.New("the node has another certificate than it announced")
			}
			return nil
		}}
	}
	return transport
}

// isRefused reports whether nothing listens at an address, which for a node means that it has died.
func isRefused(dial *net.OpError) bool {
	return !dial.Timeout() && strings.Contains(dial.Err.Error(), "refused")
}
