package bridge

import (
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/storage"
)

// settleWithin is how long a server that is still starting keeps a bridge with working ones from being ready.
const settleWithin = 10 * time.Second

// Health is the state of the bridge as a whole.
type Health string

// The states of the bridge.
const (
	Healthy   Health = "healthy"
	Degraded  Health = "degraded"
	Unhealthy Health = "unhealthy"
)

// HealthCheck tells the bridge's Health. It is safe for concurrent use.
type HealthCheck struct {
	Directory *Directory
	Gateway   *Gateway
	Stores    *storage.Monitor
	// settled is set once the first start is over, so that a server which a reload adds does not make the bridge unready.
	settled atomic.Bool
}

// Health says whether all, some or none of the servers can take calls.
func (h *HealthCheck) Health() Health {
	usable, unusable := 0, 0
	for _, server := range h.Directory.Routing().Servers {
		// In this order, a server that settles meanwhile is not taken for a settled one that is still starting.
		isAwaited := !h.settled.Load() && !server.Lists.IsSettled()
		switch state := server.Status().State; {
		case isAwaited:
			if time.Since(h.Directory.started) < settleWithin {
				return Unhealthy
			}
			unusable++
		case state.Usable():
			usable++
		case state == supervisor.Degraded, state == supervisor.Failed && mayStartForOthers(server):
			// It may fail only for one caller, who must not take the bridge out of a load balancer.
			usable++
			unusable++
		case state != supervisor.Disabled:
			unusable++
		}
	}
	if h.Directory.isRegistryLoading() {
		return Unhealthy
	}
	h.settled.Store(true)
	switch {
	case usable == 0 && h.Registry() == "" || h.Gateway.Ready() != nil:
		return Unhealthy
	case unusable > 0 || h.Registry() == "down" || h.Storage() == "failing":
		return Degraded
	}
	return Healthy
}

// Registry is "up" or "down" by the latest read of the registry's list, and "" when there is no registry.
func (h *HealthCheck) Registry() string {
	switch registry := h.Directory.registry; {
	case registry == nil:
		return ""
	case registry.Err() != nil:
		return "down"
	}
	return "up"
}

// Storage is "failing" while a database is full, damaged or out of reach, and otherwise "up".
func (h *HealthCheck) Storage() string {
	if h.Stores.IsFailing() {
		return "failing"
	}
	return "up"
}

func mayStartForOthers(server *supervisor.Server) bool {
	return server.Config.Startable() && server.PerOwner() && (server.Config.PerUser() || server.Lists.Listing() != nil)
}
