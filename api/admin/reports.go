package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/version"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	defaultAuditLines = 100
	maxAuditLines     = 1000
	maxHolders        = 100
)

// reports makes the documents under /api/v1.
type reports struct {
	app     *app.App
	started time.Time
}

type status struct {
	Status        bridge.Health `json:"status"`
	Version       string        `json:"version"`
	Started       time.Time     `json:"started"`
	UptimeSeconds int64         `json:"uptime_seconds"`
	Servers       int           `json:"servers"`
	Tools         int           `json:"tools"`
	Auth          bool          `json:"auth"`
	Profile       string        `json:"profile"`
	Inspect       string        `json:"inspect"`
	Registry      string        `json:"registry,omitzero"`
	Storage       string        `json:"storage"`
	// Audit is "off", "on" or "failing".
	Audit string `json:"audit"`
}

type server struct {
	Name        string           `json:"name"`
	State       supervisor.State `json:"state"`
	Protocol    string           `json:"protocol"`
	Tools       int              `json:"tools"`
	Processes   int              `json:"processes"`
	Failing     int              `json:"failing"`
	Restarts    int              `json:"restarts"`
	LastExit    string           `json:"last_exit"`
	NextRestart time.Time        `json:"next_restart,omitzero"`
	Stderr      []string         `json:"stderr"`
}

type stats struct {
	Totals  telemetry.Totals      `json:"totals"`
	HTTP    telemetry.HTTPSummary `json:"http"`
	Latency []telemetry.Bucket    `json:"latency"`
	Calls   []telemetry.Count     `json:"calls"`
}

func (r *reports) allServers() []supervisor.Status {
	return r.app.Directory.Routing().Statuses(&bridge.Caller{Principal: auth.Local()})
}

func (r *reports) status(*http.Request) (any, error) {
	routing := r.app.Directory.Routing()
	s := status{
		Status: r.app.Health.Health(), Registry: r.app.Health.Registry(), Storage: r.app.Health.Storage(), Version: version.Number,
		Started: r.started.UTC(), UptimeSeconds: int64(time.Since(r.started).Seconds()),
		Auth: routing.Settings.Auth.Enabled(), Profile: routing.Settings.Profile, Inspect: routing.Settings.Inspect.Mode, Audit: "on",
		Servers: len(r.allServers()), Tools: len(routing.View(&bridge.Caller{Principal: auth.Local()}).Items(catalog.Tools)),
	}
	if r.app.Ledger == nil {
		s.Audit = "off"
	} else if r.app.Ledger.Ready() != nil {
		s.Audit = "failing"
	}
	return s, nil
}

func (r *reports) servers(*http.Request) (any, error) {
	servers := []server{}
	for _, s := range r.allServers() {
		servers = append(servers, server{
			Name: s.Name, State: s.State, Protocol: s.Protocol, Tools: s.Tools, Processes: s.Processes, Failing: s.Failing,
			Restarts: s.Restarts, LastExit: s.ExplainedExit(), NextRestart: s.NextRestart.UTC(), Stderr: s.Stderr,
		})
	}
	return map[string]any{"servers": servers}, nil
}

// holder is a user with processes, or with no principal those that are nobody's.
type holder struct {
	Principal string   `json:"principal"`
	Org       string   `json:"org"`
	Memory    int64    `json:"memory"`
	Servers   []string `json:"servers"`
	// Failing has the last exit of each server whose process is down, by the server's name.
	Failing map[string]string `json:"failing"`
}

// users lists those who hold most memory first.
func (r *reports) users(*http.Request) (any, error) {
	byOwner := map[string]*holder{}
	for _, process := range r.app.Processes("") {
		if byOwner[process.User] == nil {
			name := auth.NameOfOwner(process.User)
			byOwner[process.User] = &holder{Principal: name.ID, Org: name.Org, Servers: []string{}, Failing: map[string]string{}}
		}
		own := byOwner[process.User]
		own.Memory += process.Memory
		if process.State == supervisor.Failed || process.State == supervisor.Restarting {
			own.Failing[process.Server] = process.LastExit
		} else {
			own.Servers = append(own.Servers, process.Server)
		}
	}
	holders := slices.SortedFunc(maps.Values(byOwner), func(a, b *holder) int {
		return cmp.Or(cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.Org, b.Org), cmp.Compare(a.Principal, b.Principal))
	})
	return map[string]any{"users": holders[:min(len(holders), maxHolders)], "total": len(holders)}, nil
}

func (r *reports) stats(*http.Request) (any, error) {
	s := stats{HTTP: r.app.Metrics.HTTP(), Latency: r.app.Metrics.Latency()}
	s.Calls, s.Totals = r.app.Metrics.Counts()
	return s, nil
}

func (r *reports) audit(request *http.Request) (any, error) {
	query := request.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultAuditLines)))
	if err != nil || limit < 1 || limit > maxAuditLines {
		return nil, fault.New(fault.BadRequest, "limit must be a whole number from 1 to %d: `bridge audit tail` reads more", maxAuditLines)
	}
	after, err := strconv.ParseInt(cmp.Or(query.Get("after"), "0"), 10, 64)
	if err != nil || after < 0 {
		return nil, fault.New(fault.BadRequest, "after must be the seq of a line")
	}
	entries := []rawjson.Raw{}
	if r.app.Ledger == nil {
		return map[string]any{"enabled": false, "entries": entries}, nil
	}
	lines, err := r.app.Ledger.Recent(limit, after)
	if err != nil {
		return nil, fault.New(fault.Internal, "the audit ledger cannot be read: %v", err)
	}
	for _, line := range lines {
		// A damaged line must not hide the others; `bridge audit verify` reports it.
		if rawjson.Valid(line) {
			entries = append(entries, line)
		}
	}
	return map[string]any{"enabled": true, "entries": entries}, nil
}
