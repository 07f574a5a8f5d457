// Package pool gives each caller the right instance of a server, and keeps all of a node's processes within its memory.
package pool

import (
	"context"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
)

// Pool is the instances of one server. It is safe for concurrent use.
type Pool interface {
	// Acquire returns a lease on an owner's process. A shared server needs no owner.
	Acquire(context.Context, *launch.Owner, instance.Access) (instance.Lease, error)
	// Prepare starts an owner's process unless it has listed, and returns its instance at once.
	Prepare(*launch.Owner) (*instance.Instance, error)
	// StartCommon starts the processes that are nobody's, and returns one of them, or nil if the server has none.
	StartCommon() *instance.Instance
	// Find returns the instance that an owner has under a key, or nil.
	Find(launch.Key) *instance.Instance
	// Instances returns those that serve an owner now, starting none.
	Instances(owner string) []*instance.Instance
	All() []*instance.Instance
	// Retire refuses new calls, and ends each process when its calls have.
	Retire()
}

// Factory makes a running instance.
type Factory func(*launch.Plan) *instance.Instance

// Off is the Pool of a server that cannot run.
type Off struct{ Reason error }

// Acquire implements Pool.
func (o Off) Acquire(context.Context, *launch.Owner, instance.Access) (instance.Lease, error) {
	return instance.Lease{}, o.Reason
}

// Prepare implements Pool.
func (o Off) Prepare(*launch.Owner) (*instance.Instance, error) { return nil, o.Reason }

// StartCommon implements Pool.
func (Off) StartCommon() *instance.Instance { return nil }

// Find implements Pool.
func (Off) Find(launch.Key) *instance.Instance { return nil }

// Instances implements Pool.
func (Off) Instances(string) []*instance.Instance { return nil }

// All implements Pool.
func (Off) All() []*instance.Instance { return nil }

// Retire implements Pool.
func (Off) Retire() {}
