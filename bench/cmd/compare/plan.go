package main

import "fmt"

// target is a server under test. In command and args, {port} is its port, {bin} the folder
// of built programs, {peers} that of the peers, and {dir} an empty folder of its own.
type target struct {
	name    string
	program string // a folder under the module's root
	command string // in place of program, for a peer
	args    []string
	// gated gives it gatedSettings in {dir}/bridge.yaml, and its callers an API key.
	gated bool
}

func (t *target) String() string { return t.name }

func bare() *target {
	return &target{name: "bare", program: "bench/cmd/bare", args: []string{"-addr", "127.0.0.1:{port}"}}
}

func relay() *target {
	return &target{name: "relay", program: "bench/cmd/relay", args: []string{"-addr", "127.0.0.1:{port}", "{bin}/fastecho"}}
}

func bridge() *target {
	return &target{name: "bridge", program: "cmd/bridge", args: []string{"serve", "--port", "{port}", "--", "{bin}/fastecho"}}
}

func gatedBridge() *target {
	return &target{
		name: "gated bridge", program: "cmd/bridge", gated: true,
		args: []string{"serve", "--port", "{port}", "--config", "{dir}/bridge.yaml", "--state-dir", "{dir}/state", "--", "{bin}/fastecho"},
	}
}

// route is one way to call a target.
type route struct {
	name, path string
	loadgen    []string // further flags
}

func session() route { return route{name: "`/mcp` 2025", path: "/mcp"} }

// row is a target under one kind of load.
type row struct {
	target  *target
	route   route
	callers int
}

func (r row) String() string { return fmt.Sprintf("%s, %s", r.target.name, r.route.name) }

// everyRoute gives a row for each way to call the tool on a bridge.
func everyRoute(t *target, tool string, callers int) []row {
	return []row{
		{t, session(), callers},
		{t, route{"`/mcp` 2026", "/mcp", []string{"-modern"}}, callers},
		{t, route{"REST", "/tools/" + tool, []string{"-rest"}}, callers},
	}
}
