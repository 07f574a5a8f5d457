package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// target is a server under test. In args, {port} is its port and {bin} the
// folder of built programs.
type target struct {
	name    string
	program string // a folder under the module's root
	args    []string
	// ready is the path that answers a GET with readyStatus once the target serves.
	ready       string
	readyStatus int
}

// route is one way to call a target.
type route struct {
	name, path string
	loadgen    []string // further flags
}

// row is one line of the table.
type row struct {
	target  *target
	route   route
	callers int
	// floor is the least ratio to the baseline that passes; 0 sets none.
	floor float64
	// baseline marks the row that the others with as many callers are compared with.
	baseline bool
}

func (r row) String() string {
	return fmt.Sprintf("%s %s c=%d", r.target.name, r.route.name, r.callers)
}

// allRows lists everything that can be measured.
func allRows() []row {
	var (
		bare = &target{
			name: "bare", program: "bench/cmd/bare", args: []string{"-addr", "127.0.0.1:{port}"},
			ready: "/mcp", readyStatus: http.StatusMethodNotAllowed,
		}
		relay = &target{
			name: "relay", program: "bench/cmd/relay", args: []string{"-addr", "127.0.0.1:{port}", "{bin}/fastecho"},
			ready: "/mcp", readyStatus: http.StatusMethodNotAllowed,
		}
		bridge = &target{
			name: "bridge", program: "cmd/bridge", args: []string{"serve", "--port", "{port}", "--", "{bin}/fastecho"},
			ready: "/health", readyStatus: http.StatusOK,
		}
		session = route{name: "/mcp", path: "/mcp"}
		rest    = route{name: "REST", path: "/tools/echo", loadgen: []string{"-rest"}}
	)
	var rows []row
	for _, load := range []row{{callers: 1}, {callers: 32, floor: 0.8}} {
		rows = append(rows,
			row{target: bare, route: session, callers: load.callers},
			row{target: relay, route: session, callers: load.callers, baseline: true},
			row{target: bridge, route: session, callers: load.callers, floor: load.floor},
			row{target: bridge, route: rest, callers: load.callers, floor: load.floor},
		)
	}
	return rows
}

// selectRows keeps the rows whose names match, and the baselines that they need.
func selectRows(rows []row, pattern string) ([]row, error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows is not a regular expression: %w", err)
	}
	var kept []row
	for _, r := range rows {
		needsIt := func(other row) bool { return other.callers == r.callers && filter.MatchString(other.String()) }
		if filter.MatchString(r.String()) || r.baseline && slices.ContainsFunc(rows, needsIt) {
			kept = append(kept, r)
		}
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("-rows %q matches none of %q", pattern, rows)
	}
	return kept, nil
}
