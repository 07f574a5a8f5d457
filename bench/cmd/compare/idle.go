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

// startsPerRound makes up for the brevity of a start, which any hiccup of the machine doubles.
const startsPerRound = 5

// footprint is a server's memory after its first call, just after calls at full speed, and some time later.
type footprint struct{ idle, worked, rested memory }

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

// timeStart gives the milliseconds to the reply to a first call.
func (r *rig) timeStart(ctx context.Context, t *target) (float64, error) {
	s, err := r.start(ctx, t)
	if err != nil {
		return 0, err
	}
	defer s.stop()
	err = s.firstCall(ctx, t)
	return time.Since(s.began).Seconds() * 1000, err
}

// startIdle returns a server that has answered one call and rested. The caller must stop it.
func (r *rig) startIdle(ctx context.Context, t *target) (s *server, idle memory, err error) {
	if s, err = r.start(ctx, t); err != nil {
		return nil, idle, err
	}
	if err = s.firstCall(ctx, t); err == nil {
		time.Sleep(settle)
		idle, err = s.memory()
	}
	if err != nil {
		return nil, idle, s.explain(err)
	}
	return s, idle, nil
}

func (r *rig) footprint(ctx context.Context, t *target) (f footprint, err error) {
	var s *server
	if s, f.idle, err = r.startIdle(ctx, t); err != nil {
		return f, err
	}
	defer s.stop()
	if _, err = r.load(ctx, s, row{t, session(), manyCallers}, "-d", r.duration.String()); err != nil {
		return f, err
	}
	if f.worked, err = s.memory(); err != nil {
		return f, err
	}
	time.Sleep(rest)
	f.rested, err = s.memory()
	return f, err
}

func (r *rig) idle(ctx context.Context) (section, error) {
	s := section{Title: "Start and idle memory", Method: fmt.Sprintf("The time runs from starting the program to the reply to its first call, in %d rounds. "+
		"Memory is that of the serving process, without its children: %s later, then after %s of %d callers, and after %s of rest. "+
		"What is not anonymous is the program's own file, mapped.", startsPerRound*r.rounds, settle, r.duration, manyCallers, rest)}
	targets := []*target{relay(), bridge()}
	starts, err := interleave(startsPerRound*r.rounds, targets, func(t *target) (float64, error) { return r.timeStart(ctx, t) })
	if err != nil {
		return s, err
	}
	got, err := interleave(r.rounds, targets, func(t *target) (footprint, error) { return r.footprint(ctx, t) })
	if err != nil {
		return s, err
	}
	idle := func(i int) series { return pick(got[i], func(f footprint) float64 { return f.idle.resident }) }
	rested := func(i int) series { return pick(got[i], func(f footprint) float64 { return f.rested.resident }) }
	s.line("Server", "Start to first call (ms)", "RSS (MiB)", "Anonymous (MiB)", "RSS after work (MiB)", "RSS after rest (MiB)")
	for i, t := range targets {
		s.line(t.name, series(starts[i]).format(1), idle(i).format(1), pick(got[i], func(f footprint) float64 { return f.idle.anonymous }).format(1),
			pick(got[i], func(f footprint) float64 { return f.worked.resident }).format(1), rested(i).format(1))
	}
	s.atMost("Idle memory after the first call (MiB)", idle(1), 30)
	s.atMost("Idle memory after work (MiB)", rested(1), 30)
	s.atMost("Start to first call over the relay's", series(starts[1]).over(starts[0]), 3)
	return s, nil
}
