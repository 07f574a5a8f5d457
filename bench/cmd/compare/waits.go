package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	// rest is long enough for a spare to start, and for a process that only listed to end.
	rest = 4 * time.Second

	manyServers = 20
)

type object = map[string]any

// realServer is one of the reference servers that make tools installs, with a call that changes nothing.
type realServer struct {
	name, tool, arguments string
	command               []string
}

func realServers() []realServer {
	const scripts = "e2e/tools/node_modules/.bin/"
	return []realServer{
		{"Node", "echo", `{"message":"x"}`, []string{absolute(scripts + "node"), absolute(scripts + "mcp-server-everything")}},
		{"Python", "get_current_time", `{"timezone":"UTC"}`, []string{absolute(".tools/venv/bin/mcp-server-time")}},
	}
}

func (s realServer) settings() object { return object{"command": s.command[0], "args": s.command[1:]} }

func (r *rig) serve(ctx context.Context, settings object, state string) (*server, error) {
	text, _ := json.Marshal(settings) // maps of texts
	file := r.newFolder() + ".yaml"
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	return r.start(ctx, bridge("--config", file), state)
}

// firstCall gives the milliseconds of a new session's first call.
func (r *rig) firstCall(ctx context.Context, reference realServer, spare bool) (float64, error) {
	settings := reference.settings()
	settings["scope"], settings["spare"] = "session", spare
	running, err := r.serve(ctx, object{"mcpServers": object{"s": settings}}, "")
	if err != nil {
		return 0, err
	}
	defer running.stop()
	time.Sleep(rest)
	began := time.Now()
	_, err = running.send(ctx, http.MethodPost, "/tools/s__"+reference.tool, http.Header{"X-Connection-Id": {rand.Text()}},
		reference.arguments)
	return millisecondsSince(began), err
}

func millisecondsSince(began time.Time) float64 { return time.Since(began).Seconds() * 1000 }

func (r *rig) newcomer(ctx context.Context) (section, error) {
	s := section{Title: "A new session's first call", Method: fmt.Sprintf(
		"Under `scope: session`, %s after a fresh bridge has started. Without a spare, the call waits for the server's whole start.", rest)}
	s.line("Server", "Without a spare (ms)", "With (ms)", "With over without")
	for _, reference := range realServers() {
		got, err := interleave(r.rounds, []bool{false, true},
			func(spare bool) (float64, error) { return r.firstCall(ctx, reference, spare) })
		if err != nil {
			return s, err
		}
		without, with := series(got[0]), series(got[1])
		s.line(reference.name, without.format(0), with.format(0), with.over(without).format(2))
		s.atMost("A first call over the server's start, "+reference.name, with.over(without), 0.1)
	}
	return s, nil
}

// readiness is how long a bridge took to list all its tools, and the memory of it and its servers a while later.
type readiness struct{ ms, resident, anonymous float64 }

func (r *rig) readiness(ctx context.Context, start, state string) (got readiness, err error) {
	servers := object{}
	for i := range manyServers {
		settings := realServers()[i%2].settings()
		settings["env"] = object{"COPY": i} // no two are launched alike
		servers["s"+strconv.Itoa(i)] = settings
	}
	running, err := r.serve(ctx, object{"start": start, "mcpServers": servers}, state)
	if err != nil {
		return got, err
	}
	defer running.stop()
	for got.ms == 0 {
		var list struct{ Tools, Unavailable []any }
		err := running.ask(ctx, http.MethodGet, "/tools", "", "", &list)
		switch {
		case err != nil || time.Since(running.began) > startTimeout:
			return got, running.explain(fmt.Errorf("the tools were not listed: %w", cmp.Or(err, context.DeadlineExceeded)))
		case list.Unavailable == nil:
			got.ms = millisecondsSince(running.began)
		default:
			time.Sleep(20 * time.Millisecond)
		}
	}
	time.Sleep(rest)
	for _, pid := range family(running.process.PID()) {
		m, _ := memoryOf(pid) // it may have ended since
		got.resident += m.resident
		got.anonymous += m.anonymous
	}
	return got, nil
}

func (r *rig) idleServers(ctx context.Context) (section, error) {
	s := section{Title: "Twenty servers that nobody calls", Method: "Half are Node and half Python. " +
		"The on-demand bridge has run once before. Memory is that of the bridge and all its processes."}
	state, starts := r.newFolder(), []string{"eager", "onDemand"}
	if _, err := r.readiness(ctx, "onDemand", state); err != nil {
		return s, err
	}
	got, err := interleave(r.rounds, starts, func(start string) (readiness, error) { return r.readiness(ctx, start, state) })
	if err != nil {
		return s, err
	}
	ms := func(i int) series { return pick(got[i], func(r readiness) float64 { return r.ms }) }
	resident := func(i int) series { return pick(got[i], func(r readiness) float64 { return r.resident }) }
	anonymous := func(i int) series { return pick(got[i], func(r readiness) float64 { return r.anonymous }) }
	s.line("Start", "Until all tools are listed (ms)", "Resident (MiB)", "Anonymous (MiB)")
	for i, start := range starts {
		s.line(start, ms(i).format(0), resident(i).format(0), anonymous(i).format(0))
	}
	s.atMost("Until all tools are listed, on demand over eager", ms(1).over(ms(0)), 0.1)
	s.atMost("Resident memory, on demand over eager", resident(1).over(resident(0)), 0.1)
	return s, nil
}
