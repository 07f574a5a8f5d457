package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// probeSilence is how long server/discover may go unanswered before initialize is tried too.
	probeSilence = 3 * time.Second
	// stragglerWait is how long the second of those two replies may lag behind the first.
	stragglerWait = 300 * time.Millisecond
)

// Hello is how the bridge introduces itself.
type Hello struct {
	// Revision is the one to open with. When empty, the server is probed.
	Revision string
	// Capabilities and Info are the client's in a handshake.
	Capabilities []byte
	Info         []byte
}

// RetryError says that this process is spoilt, and that a fresh one should open with Revision.
type RetryError struct{ Revision string }

func (e *RetryError) Error() string {
	return "the server needs a fresh start in revision " + e.Revision
}

// opening is a Conn during its handshake.
type opening struct{ *Conn }

// Open finds the server's revision and completes its handshake.
func Open(ctx context.Context, conn *Conn, hello Hello) error {
	c := opening{conn}
	if hello.Revision == "" {
		return c.probe(ctx, hello)
	}
	if hello.Revision == mcp.Stateless {
		return c.acceptDiscovery(c.Start(&Request{Method: mcp.Discover}).await(ctx, Reply))
	}
	return c.acceptHandshake(ctx, c.initialize(hello).await(ctx, Reply))
}

func (c opening) initialize(hello Hello) *Pending {
	if hello.Info == nil {
		hello.Info = c.identity
	}
	return c.Start(&Request{Method: mcp.Initialize, Params: rawjson.Object{
		rawjson.Text("protocolVersion", hello.Revision),
		rawjson.Field("capabilities", hello.Capabilities),
		rawjson.Field("clientInfo", hello.Info),
	}})
}

func (c opening) probe(ctx context.Context, hello Hello) error {
	probe := c.Start(&Request{Method: mcp.Discover})
	defer probe.forget()
	discovery := probe.replyWithin(ctx, probeSilence)
	revision, err := revisionAfter(discovery)
	if fault.Is(discovery.Err, fault.SignInRequired) {
		err = discovery.Err
	}
	if err != nil {
		return err
	}
	if revision == mcp.Stateless {
		return c.acceptDiscovery(discovery)
	}
	hello.Revision = revision
	handshake := c.initialize(hello)
	var greeting Event
	if discovery.Kind == Reply {
		greeting = handshake.await(ctx, Reply)
	} else {
		discovery, greeting = c.race(ctx, probe, handshake)
	}
	revision, _ = revisionAfter(discovery)
	switch {
	case revision == mcp.Stateless && greeting.Body != nil:
		return &RetryError{Revision: mcp.Stateless} // it accepted both, and one process speaks one revision
	case revision == mcp.Stateless:
		return c.acceptDiscovery(discovery)
	case greeting.Err != nil && ctx.Err() == nil:
		return &RetryError{Revision: hello.Revision} // the probe may have killed or confused it
	}
	return c.acceptHandshake(ctx, greeting)
}

// race waits for a server that was slow to start, and so has both openings before it.
func (c opening) race(ctx context.Context, probe, handshake *Pending) (discovery, greeting Event) {
	select {
	case <-probe.Ready():
		wait.Wake(probe.mailbox.ready)
		discovery = probe.await(ctx, Reply)
		if discovery.Err == nil {
			return discovery, handshake.replyWithin(ctx, stragglerWait)
		}
		return discovery, handshake.await(ctx, Reply)
	case <-handshake.Ready():
		wait.Wake(handshake.mailbox.ready)
		greeting = handshake.await(ctx, Reply)
		return probe.replyWithin(ctx, stragglerWait), greeting
	case <-ctx.Done():
		return Event{Err: context.Cause(ctx)}, Event{Err: context.Cause(ctx)}
	}
}

// revisionAfter picks the revision to speak, given the outcome of a probe.
func revisionAfter(discovery Event) (string, error) {
	offered := rawjson.Get(discovery.Body, "supportedVersions")
	if refusal, ok := errors.AsType[*jsonrpc.Error](discovery.Err); ok && refusal.Code == mcp.CodeUnsupportedRevision {
		offered = rawjson.Get(refusal.Data, "supported")
	}
	if offered == nil {
		return mcp.LatestHandshake, nil
	}
	var supported []string
	for revision := range rawjson.Elements(offered) {
		supported = append(supported, rawjson.String(revision))
	}
	for _, revision := range mcp.Revisions() {
		if slices.Contains(supported, revision) {
			return revision, nil
		}
	}
	return "", fmt.Errorf("the server speaks only %.40q, and the bridge only %q", supported, mcp.Revisions())
}

func (c opening) acceptDiscovery(reply Event) error {
	if reply.Err != nil {
		return fmt.Errorf("%s: %w", mcp.Discover, reply.Err)
	}
	c.setServer(mcp.Stateless, reply.Body, rawjson.Get(reply.Body, "_meta", mcp.MetaServerInfo))
	return nil
}

func (c opening) acceptHandshake(ctx context.Context, reply Event) error {
	if reply.Err != nil {
		return fmt.Errorf("%s: %w", mcp.Initialize, reply.Err)
	}
	revision := rawjson.String(rawjson.Get(reply.Body, "protocolVersion"))
	if revision == mcp.PreRelease {
		revision = mcp.FirstRelease
	}
	if !mcp.IsHandshake(revision) {
		return fmt.Errorf("the server answered initialize with revision %.40q, and the bridge speaks only %q", revision, mcp.Revisions())
	}
	c.setServer(revision, reply.Body, rawjson.Get(reply.Body, "serverInfo"))
	c.Notify(mcp.Initialized, nil)
	if c.Server.Has("logging") {
		// Callers want different levels, so the server says everything and the bridge filters.
		c.Start(&Request{Method: mcp.SetLogLevel, Params: rawjson.Object{rawjson.Text("level", "debug")}}).attempt(ctx, probeSilence)
	}
	return nil
}

func (c opening) setServer(revision string, result, info []byte) {
	c.Server = Peer{
		Revision: revision, Info: info, Capabilities: rawjson.Get(result, "capabilities"),
		Instructions: rawjson.String(rawjson.Get(result, "instructions")),
	}
}
