package bridge

import (
	"cmp"
	"net/http"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/mcp"
)

// Caller is who makes a request, and from where.
type Caller struct {
	Principal *auth.Principal
	Header    http.Header
	// Host is the one that the request was sent to, or is empty.
	Host string
	// Server limits the caller to one server, under that server's own names.
	Server string
	// IsView is set for the view of one of that server's tools.
	IsView bool
	// Only narrows the caller to the tools of these names, unless it is nil.
	Only []string
	// GoneNode is a node of the cluster that this request has found dead.
	GoneNode string
	// Connection is the event stream that the caller's calls report to.
	Connection string
	// TransportID names a transport that carries one client only, whose calls are therefore one conversation.
	TransportID string

	// Revision is empty for a caller that does not speak MCP.
	Revision string
	Client   upstream.Client
	// SessionID and Session are set for a handshake session.
	SessionID string
	Session   upstream.Session
}

// RequestID joins the reply, the ledger, the log and the trace of a request. It is empty for one that did not come over HTTP.
func (c *Caller) RequestID() string {
	if ids := c.Header["X-Request-Id"]; len(ids) > 0 {
		return ids[0]
	}
	return ""
}

// Stateless reports whether the caller speaks the MCP revision that has no handshake.
func (c *Caller) Stateless() bool { return c.Revision == mcp.Stateless }

// Conversation names the caller's session or event connection, whose calls may hear each other's log lines.
// It is empty for a caller that has neither.
func (c *Caller) Conversation() string {
	if c.SessionID != "" || c.Connection == "" {
		return cmp.Or(c.SessionID, c.TransportID)
	}
	return c.Principal.Owner() + "\x00" + c.Connection
}

func (c *Caller) user() config.User {
	return config.User{Principal: c.Principal.Label(), Owner: c.Principal.DataOwner(), Header: c.Header, Claims: c.Principal.Claims}
}

// ProcessOwner is the caller as far as the choice of a process depends on it.
func (c *Caller) ProcessOwner() *launch.Owner {
	owner := &launch.Owner{
		Claimant:     c.Principal.Claimant(),
		User:         c.user(),
		OnePerson:    !c.Principal.Shared,
		Conversation: c.Conversation(),
	}
	if owner.OnePerson {
		owner.Revoked = c.Principal.Revoked
	}
	owner.Hello.Capabilities = c.Client.Capabilities
	if c.SessionID != "" {
		owner.Hello = upstream.Hello{Revision: c.Revision, Capabilities: c.Client.Capabilities, Info: c.Client.Info}
		owner.Session = c.Session
	}
	return owner
}

// ProcessKey names the caller's own process of a server, or is zero if the caller has none.
func (c *Caller) ProcessKey(server *supervisor.Server) launch.Key {
	if !server.PerOwner() {
		return launch.Key{}
	}
	key, _ := launch.KeyFor(server.Config, c.ProcessOwner()) // a caller who lacks a header has no process
	return key
}
