// Package forward passes a request to the node of a cluster that holds what it is about.
// That node checks it again from the start. A bridge that runs alone installs none of this middleware.
package forward

import (
	"errors"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/wire/fault"
)

const maxRedirections = 4

// Affinity has the middleware that sends each kind of request to its owner node. It is all nil for a bridge that runs alone.
type Affinity struct {
	// Call is for a request about a background call.
	Call echo.MiddlewareFunc
	// Process is for one that runs something in the caller's processes, and List for one that only reads of them.
	Process, List echo.MiddlewareFunc
	// Status is List, but an admin is told about the node that they asked.
	Status echo.MiddlewareFunc
	// Link is for reading the resource that a call's result links to, once Call has found the result.
	Link echo.MiddlewareFunc
	// MCP is for Streamable HTTP, and SSE for the older transport.
	MCP, SSE echo.MiddlewareFunc
	// User is for a request about another user than the caller.
	User func(user string) echo.MiddlewareFunc
}

// Affinity makes the middleware.
func (f *Forwarder) Affinity(affinity *cluster.Affinity) Affinity {
	l := locator{affinity}
	return Affinity{
		Call:    f.atOwnerNode(l.call),
		Process: f.atOwnerNode(l.process),
		List:    f.atOwnerNode(l.list),
		Status:  f.atOwnerNode(l.status),
		Link:    f.atOwnerNode(l.link),
		MCP:     f.atOwnerNode(l.mcp),
		SSE:     f.atOwnerNode(l.sse),
		User: func(user string) echo.MiddlewareFunc {
			return f.atOwnerNode(func(c echo.Context) (string, error) { return l.user(c, user) })
		},
	}
}

// atOwnerNode runs the handler on the node that find names, or here if that is this node, or none, or has died.
func (f *Forwarder) atOwnerNode(find func(echo.Context) (node string, err error)) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			caller := guard.Caller(c)
			for range maxRedirections {
				wasDraining := f.Draining()
				node, err := find(c)
				if err != nil {
					return err
				}
				if node == "" { // a balancer keeps sending to a draining node, and cannot retry a POST
					node = f.Deputy(caller.GoneNode)
				}
				if node == "" || node == f.Node || node == caller.GoneNode {
					err := next(c)
					if !wasDraining && f.Draining() && fault.Is(err, fault.ServerUnavailable) && !c.Response().Committed {
						continue // the drain began in between, and nothing has run
					}
					elsewhere, moved := errors.AsType[*cluster.ElsewhereError](err)
					if !moved {
						return err
					}
					node = elsewhere.Node
				}
				if err := f.forward(c, node); !errors.Is(err, errNodeGone) {
					return err
				}
				caller.GoneNode = node
			}
			return fault.New(fault.ServerUnavailable, "the nodes that this request needs keep changing: try again")
		}
	}
}
