package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
)

// clientCeiling bounds the time of a client's call, over that of a bare request in the same language.
const clientCeiling = 1.6

// client is one way in which a program of bench/clients calls. The way "bare" is the baseline of those after it.
type client struct {
	name, way string
	command   []string
}

func (c client) String() string { return c.name }

func everyClient() []client {
	node := []string{absolute("e2e/tools/node_modules/.bin/node"), "bench/clients/load.mjs"}
	python := []string{absolute(".tools/venv/bin/python"), "bench/clients/load.py"}
	return []client{
		{"A bare `fetch`", "bare", node},
		{"JavaScript's `call()`", "call", node},
		{"JavaScript's `call()` with `onProgress`", "progress", node},
		{"A bare httpx request", "bare", python},
		{"Python's `call()`", "call", python},
	}
}

// sampleClient has a client call a fresh bridge. The programs describe the members of load.
func (r *rig) sampleClient(ctx context.Context, c client, load object) (sample, error) {
	running, token, err := r.signIn(ctx, deployment{})
	if err != nil {
		return sample{}, err
	}
	defer running.stop()
	plan, _ := json.Marshal(object{"url": running.url, "token": token, "prefix": prefix, "way": c.way, "load": load}) // texts and numbers
	caller := exec.CommandContext(ctx, c.command[0], slices.Concat(c.command[1:], []string{string(plan)})...)
	caller.Env = append(environment(), "PYTHONPATH="+absolute("clients/python/src"))
	return running.measure(caller)
}

func (r *rig) clients(ctx context.Context) (section, error) {
	duration := r.duration / 2
	s := section{Title: "The clients, for a signed-in user", Method: fmt.Sprintf(
		"Times are medians: of small calls from 32 callers for %s, and of 7 calls for 5 MB from one.", duration)}
	clients := everyClient()
	small, err := interleave(r.rounds, clients, func(c client) (sample, error) {
		return r.sampleClient(ctx, c, object{"callers": 32, "warm": duration.Seconds() / 2, "seconds": duration.Seconds()})
	})
	if err != nil {
		return s, err
	}
	large, err := interleave(r.rounds, clients, func(c client) (sample, error) {
		return r.sampleClient(ctx, c, object{"callers": 1, "calls": 7, "bytes": largeResult})
	})
	if err != nil {
		return s, err
	}
	s.line("Client", "Calls/s", "Time (ms)", "Over a bare request's", "5 MB (ms)", "Over a bare request's")
	bare := 0
	for i, c := range clients {
		if c.way == "bare" {
			bare = i
		}
		times, largeTimes := pick(small[i], p50), pick(large[i], p50)
		ratio := times.over(pick(small[bare], p50))
		s.line(c.name, pick(small[i], rate).format(0), times.format(2), ratio.format(2),
			largeTimes.format(1), largeTimes.over(pick(large[bare], p50)).format(2))
		if i != bare {
			s.atMost(c.name+": time over a bare request's", ratio, clientCeiling)
		}
	}
	return s, nil
}
