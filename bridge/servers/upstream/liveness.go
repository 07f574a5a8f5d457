package upstream

import (
	"context"
	"time"

	"mcpbridge/bridge/wire/mcp"
)

// TimedOut tells the transport that a call has passed its deadline.
func (c *Conn) TimedOut() { tellTimedOut(c.transport) }

func tellTimedOut(to any) {
	if watcher, ok := to.(interface{ TimedOut() }); ok {
		watcher.TimedOut()
	}
}

// Responsive reports whether the server says anything at all within limit of being pinged.
// A ping that fails sooner is no sign of silence: the link is ending, for another reason.
func Responsive(ctx context.Context, c *Conn, limit time.Duration) bool {
	before, sent := c.heard.Load(), time.Now()
	method := mcp.Ping
	if c.Server.Stateless() {
		method = mcp.Discover
	}
	c.Start(&Request{Method: method}).attempt(ctx, limit)
	return c.heard.Load() != before || time.Since(sent) < limit
}
