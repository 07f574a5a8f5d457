package upstream

import (
	"context"
	"time"

	"mcpbridge/bridge/mcp"
)

// Responsive reports whether the server says anything at all within limit of being pinged.
func (c *Conn) Responsive(ctx context.Context, limit time.Duration) bool {
	before := c.heard.Load()
	method := mcp.Ping
	if c.Server.Stateless() {
		method = mcp.Discover
	}
	ping := c.Start(&Request{Method: method})
	defer c.Fail(ping.frame.ID, context.Canceled)
	c.replyWithin(ctx, ping, limit)
	return c.heard.Load() != before
}
