package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

// target is a server under test. In args, {port} is its port, {bin} the
// folder of built programs and {dir} an empty folder of its own.
type target struct {
	name    string
	program string // a folder under the module's root
	args    []string
	// ready is the path that answers a GET with readyStatus once the target serves.
	ready       string
	readyStatus int
	// gated gives it gatedSettings in {dir}/bridge.yaml, and its callers an API key.
	gated bool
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
	// baseline names the row that this one is compared with.
	baseline string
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
		gated = &target{
			name: "gated", program: "cmd/bridge", gated: true,
			args:  []string{"serve", "--port", "{port}", "--config", "{dir}/bridge.yaml", "--state-dir", "{dir}/state", "--", "{bin}/fastecho"},
			ready: "/health", readyStatus: http.StatusOK,
		}
		session = route{name: "/mcp", path: "/mcp"}
		rest    = route{name: "REST", path: "/tools/echo", loadgen: []string{"-rest"}}
	)
	var rows []row
	for _, load := range []row{{callers: 1}, {callers: 32, floor: 0.8}} {
		baseline := row{target: relay, route: session, callers: load.callers}.String()
		rows = append(rows,
			row{target: bare, route: session, callers: load.callers, baseline: baseline},
			row{target: relay, route: session, callers: load.callers, baseline: baseline},
			row{target: bridge, route: session, callers: load.callers, baseline: baseline, floor: load.floor},
			row{target: bridge, route: rest, callers: load.callers, baseline: baseline, floor: load.floor},
		)
	}
	for _, way := range []route{rest, session} {
		plain := row{target: bridge, route: way, callers: 32}
		rows = append(rows, row{target: gated, route: way, callers: plain.callers, baseline: plain.String(), floor: 0.7})
	}
	return rows
}

// selectRows keeps the rows whose names match, and the baselines that they need.
func selectRows(rows []row, pattern string) ([]row, error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows is not a regular expression: %w", err)
	}
	needed := map[string]bool{}
	for _, r := range slices.Backward(rows) { // a baseline with one of its own comes before the rows that need it
		if needed[r.String()] || filter.MatchString(r.String()) {
			needed[r.String()], needed[r.baseline] = true, true
		}
	}
	kept := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !needed[r.String()] })
	if len(kept) == 0 {
		return nil, fmt.Errorf("-rows %q matches none of %q", pattern, rows)
	}
	return kept, nil
}
