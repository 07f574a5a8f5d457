package app

import (
	"mcpbridge/bridge/exchange"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/servers/supervisor"
)

func exportMetrics(a *App, servers *exchange.Backend) {
	eachServer := func(value func(supervisor.Status) int) func(telemetry.Sample) {
		return func(sample telemetry.Sample) {
			for _, server := range a.Directory.Routing().Servers {
				sample(float64(value(server.Status())), server.Config.Name)
			}
		}
	}
	up := func(s supervisor.Status) int {
		if s.State.Usable() || s.State == supervisor.Degraded {
			return 1
		}
		return 0
	}
	labels := []string{"server"}
	a.Metrics.Gauge("bridge_server_up", "1 if the server can take calls.", labels, eachServer(up))
	a.Metrics.Gauge("bridge_server_processes", "Processes that are ready.", labels,
		eachServer(func(s supervisor.Status) int { return s.Processes }))
	a.Metrics.Gauge("bridge_server_failing_processes", "Processes whose last start failed.", labels,
		eachServer(func(s supervisor.Status) int { return s.Failing }))
	a.Metrics.Gauge("bridge_process_memory_bytes", "What all servers' processes count against processMemory.", nil,
		func(sample telemetry.Sample) { sample(float64(a.supervisor.Usage().Memory)) })
	a.Metrics.Gauge("bridge_process_memory_limit_bytes", "processMemory.", nil,
		func(sample telemetry.Sample) { sample(float64(a.supervisor.Usage().MemoryLimit)) })
	a.Metrics.Gauge("bridge_process_starts_waiting", "Processes that wait for memory or for a core.", nil,
		func(sample telemetry.Sample) { sample(float64(a.supervisor.Usage().Waiting)) })
	a.Metrics.Counter("bridge_early_starts_total", "Processes that users needed, by how far their early start had come.", []string{"found"},
		func(sample telemetry.Sample) {
			found := a.EarlyStarts()
			sample(float64(found.Ready), "ready")
			sample(float64(found.Starting), "starting")
			sample(float64(found.None), "none")
		})
	a.Metrics.Counter("bridge_server_restarts_total", "Restarts.", labels,
		eachServer(func(s supervisor.Status) int { return s.Restarts }))
	a.Metrics.Gauge("bridge_parked_calls", "Calls that wait for a stateless client's answer.", nil,
		func(sample telemetry.Sample) { sample(float64(servers.Parked())) })
	a.Metrics.Gauge("bridge_storage_up", "0 while a database is full, damaged or out of reach.", nil, func(sample telemetry.Sample) {
		if a.Stores.IsFailing() {
			sample(0)
		} else {
			sample(1)
		}
	})
	a.Metrics.Gauge("bridge_calls_in_flight", "Calls that have not ended.", nil,
		func(sample telemetry.Sample) { sample(float64(a.Gateway.Active())) })
}
