package cluster

import (
	"context"
	"time"

	"mcpbridge/bridge/storage"
)

// Role is what a node is to a user. Nodes ask each other for it while the shared tables are down.
type Role string

// The roles.
const (
	Owner     Role = "owner"
	Candidate Role = "candidate"
	// Absent is a node that takes no new users.
	Absent Role = "absent"
)

// Role answers another node's Members.Ask.
func (a *Affinity) Role(user string) Role {
	if known := a.cache.find(user); known != nil && known.placement().node == a.self {
		return Owner
	}
	if a.Members.Draining() {
		return Absent
	}
	return Candidate
}

// placeInOutage keeps the last known placement, or else agrees on one with the other nodes.
func (a *Affinity) placeInOutage(ctx context.Context, p *placement, request Request) error {
	if p.node != a.self && !a.agrees(*p, request) {
		node, err := a.elect(ctx, request.User)
		if err != nil {
			return err
		}
		p.node = node
		p.leftovers = true
	}
	if a.Members.Up() { // until the heartbeat fails too, each waiting request would sit out a timeout of its own
		p.checked = time.Now()
	}
	return nil
}

// elect returns the node that owns a user, or else the candidate that every node would choose.
func (a *Affinity) elect(ctx context.Context, user string) (string, error) {
	var candidates []string
	if !a.Members.Draining() {
		candidates = append(candidates, a.self)
	}
	for _, node := range a.Members.Peers(ctx) {
		role, err := a.Members.Ask(ctx, node, user)
		switch {
		case err != nil: // it may be the owner
			return "", err
		case role == Owner:
			return node, nil
		case role == Candidate:
			candidates = append(candidates, node)
		}
	}
	var elected, highest string
	for _, node := range candidates {
		if weight := storage.Key(user, node); weight > highest {
			elected, highest = node, weight
		}
	}
	return elected, nil
}
