package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A server rests for settle before its memory is read, or after work for rest.
const settle, rest = 500 * time.Millisecond, 5 * time.Second

type startCost struct {
	memory
	ms float64
	// worked is the memory just after calls at full speed, and rested some time later.
	worked, rested memory
}

// firstCall needs no handshake, and is made from this process so that no other program's start is timed.
func (s *server) firstCall(ctx context.Context, t *target) error {
	path, body := "/tools/echo", `{"message":"first"}`
	if t.name == relay().name {
		path, body = "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":`+body+`}}`
	}
	reply, err := s.post(ctx, path, "", body, http.StatusOK)
	if err == nil && !strings.Contains(string(reply), `"content":[{"type":"text","text":"first"}]`) {
		err = fmt.Errorf("wrong result of the first call: %.200s", reply)
	}
	return err
}

// startIdle returns a server that has answered one call and rested. The caller must stop it.
func (r *rig) startIdle(ctx context.Context, t *target) (s *server, cost startCost, err error) {
	if s, err = r.start(ctx, t); err != nil {
		return nil, cost, err
	}
	if err = s.firstCall(ctx, t); err == nil {
		cost.ms = time.Since(s.began).Seconds() * 1000
		time.Sleep(settle)
		cost.memory, err = s.memory()
	}
	if err != nil {
		return nil, cost, s.explain(err)
	}
	return s, cost, nil
}

func (r *rig) startWorkAndRest(ctx context.Context, t *target) (startCost, error) {
	s, cost, err := r.startIdle(ctx, t)
	if err != nil {
		return cost, err
	}
	defer s.stop()
	if _, err = r.load(ctx, s, row{t, session(), manyCallers}, "-d", r.duration.String()); err != nil {
		return cost, err
	}
	if cost.worked, err = s.memory(); err != nil {
		return cost, err
	}
	time.Sleep(rest)
	cost.rested, err = s.memory()
	return cost, err
}

func (r *rig) idle(ctx context.Context) (section, error) {
	s := section{Title: "Start and idle memory", Method: "The time runs from starting the program to the reply to its first call. " +
		fmt.Sprintf("Memory is that of the serving process, without its children: %s later, then after %s of %d callers, and after %s of rest. ", settle, r.duration, manyCallers, rest) +
		"What is not anonymous is the program's own file, mapped."}
	targets := []*target{relay(), bridge()}
	got, err := interleave(r.rounds, targets, func(t *target) (startCost, error) { return r.startWorkAndRest(ctx, t) })
	if err != nil {
		return s, err
	}
	took := func(i int) series { return pick(got[i], func(c startCost) float64 { return c.ms }) }
	resident := func(i int) series { return pick(got[i], func(c startCost) float64 { return c.resident }) }
	rested := func(i int) series { return pick(got[i], func(c startCost) float64 { return c.rested.resident }) }
	s.line("Server", "Start to first call (ms)", "RSS (MiB)", "Anonymous (MiB)", "RSS after work (MiB)", "RSS after rest (MiB)")
	for i, t := range targets {
		s.line(t.name, took(i).format(1), resident(i).format(1), pick(got[i], func(c startCost) float64 { return c.anonymous }).format(1),
			pick(got[i], func(c startCost) float64 { return c.worked.resident }).format(1), rested(i).format(1))
	}
	s.atMost("Idle memory after the first call (MiB)", resident(1), 30)
	s.atMost("Idle memory after work (MiB)", rested(1), 30)
	s.atMost("Start to first call over the relay's", took(1).over(took(0)), 3)
	return s, nil
}
