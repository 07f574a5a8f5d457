package guard

import (
	"log/slog"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

// load holds all the pools that requests share. A request takes from them through its Claim.
type load struct {
	requests, streams, connections, bodyBytes pool
	replies                                   *httpio.Backlog
}

// pool is a share.Pool with the refusal that names its way out.
type pool struct {
	*share.Pool
	full error
}

func newPool[N int | config.Size](limit N, refusal string) pool {
	return pool{share.NewPool(limit), fault.New(fault.Overloaded, refusal, limit)}
}

func newLoad(settings *config.Settings, log *slog.Logger) *load {
	// Streams last, so they must leave connections for calls. Calls must leave some for /health and for telling of a refusal.
	maxStreams, maxConnections := min(settings.MaxStreams, httpio.SpareFiles()/4*3), httpio.SpareFiles()/16*15
	const orShare = "or the caller has its share of them"
	return &load{
		requests:    newPool(settings.MaxInflight, "%d requests are in flight, "+orShare+": try again, or raise --max-inflight"),
		streams:     newPool(maxStreams, "%d streams are open, "+orShare+": close one, or raise maxStreams and the limit on open files"),
		connections: newPool(maxConnections, "%d connections are busy, "+orShare+": try again, or raise the limit on open files"),
		bodyBytes: newPool(max(config.Budget(), settings.MaxBody),
			"large request bodies have filled the caller's share of %s: try again"),
		replies: httpio.NewBacklog(4*config.Budget(), log),
	}
}

func (l *load) claim(by share.Claimant) Claim {
	return Claim{
		load: l, requests: l.requests.Claim(by), streams: l.streams.Claim(by),
		connection: l.connections.Claim(by), bodyBytes: l.bodyBytes.Claim(by),
	}
}

// checkRoom sheds a request before its body is read.
func (l *load) checkRoom(by share.Claimant, needs Needs) error {
	slots := l.requests
	if needs.Stream {
		slots = l.streams
	}
	if !slots.Fits(by, 1) {
		return slots.full
	}
	return l.replies.CheckRoom(by)
}

func (p pool) resize(claim *share.Claim, size int64) error {
	if !claim.Resize(size) {
		return p.full
	}
	return nil
}

// Claim is what one request holds of the pools. Only the request's own goroutine may use it.
type Claim struct {
	load                                     *load
	requests, streams, connection, bodyBytes share.Claim
}

// CountAs makes the request count as n in flight, as a batch does.
func (c *Claim) CountAs(n int64) error { return c.load.requests.resize(&c.requests, n) }

// BecomeStream trades a request's slot for a stream's. It keeps the former if there is no room.
func (c *Claim) BecomeStream() error {
	if err := c.load.streams.resize(&c.streams, 1); err != nil {
		return err
	}
	c.requests.Release()
	return nil
}

func (c *Claim) holdConnection() error { return c.load.connections.resize(&c.connection, 1) }

// HoldBody makes the request count as one with a body of this size.
func (c *Claim) HoldBody(size int64) error {
	if !c.bodyBytes.ResizeOrRelease(size) {
		return c.load.bodyBytes.full
	}
	return nil
}

func (c *Claim) release() {
	c.requests.Release()
	c.streams.Release()
	c.connection.Release()
	c.bodyBytes.Release()
}
