package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// audience is a set of event streams that are being read.
type audience struct {
	conns []*net.TCPConn
	ended atomic.Int64
}

// join opens one more stream, and returns once it has had its own first event.
func (a *audience) join(address string) error {
	conn, err := net.DialTimeout("tcp", address, startTimeout)
	if err != nil {
		return fmt.Errorf("%w (each stream needs a descriptor: see ulimit -Hn)", err)
	}
	a.conns = append(a.conns, conn.(*net.TCPConn))
	id := fmt.Sprintf("stream-%d", len(a.conns))
	_ = conn.SetDeadline(time.Now().Add(startTimeout))
	if _, err := fmt.Fprintf(conn, "GET /events/%s HTTP/1.1\r\nHost: %s\r\nAccept: text/event-stream\r\n\r\n", id, address); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReaderSize(conn, 512), nil)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s got HTTP %d", id, reply.StatusCode)
	}
	events := bufio.NewReaderSize(reply.Body, 512)
	for line := ""; !strings.Contains(line, `"`+id+`"`); {
		if line, err = events.ReadString('\n'); err != nil {
			return fmt.Errorf("%s had no connected event: %w", id, err)
		}
	}
	_ = conn.SetDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, events)
		a.ended.Add(1)
	}()
	return nil
}

// leave resets the connections, so that their ports are free for the next round.
func (a *audience) leave() {
	for _, conn := range a.conns {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
}

// streamRound is one round's memory for each stream, and its rates by route.
type streamRound struct {
	quietKiB, busyKiB float64
	without, with     []sample
}

// admit opens streams, and returns the growth in memory for each.
func (a *audience) admit(ctx context.Context, s *server, count int, before memory) (kibEach float64, err error) {
	for len(a.conns) < count && ctx.Err() == nil {
		if err := a.join(s.address); err != nil {
			return 0, s.explain(err)
		}
	}
	time.Sleep(settle)
	return a.share(s, before)
}

// share gives each stream's part, in KiB, of what the server holds beyond a baseline.
func (a *audience) share(s *server, baseline memory) (float64, error) {
	now, err := s.memory()
	return (now.resident - baseline.resident) * 1024 / float64(len(a.conns)), err
}

func (r *rig) besideStreams(ctx context.Context, rows []row) (round streamRound, err error) {
	alone, _, err := r.startIdle(ctx, bridge())
	if err != nil {
		return round, err
	}
	defer alone.stop()
	watched, idle, err := r.startIdle(ctx, bridge())
	if err != nil {
		return round, err
	}
	defer watched.stop()
	var a audience
	defer a.leave()
	if round.quietKiB, err = a.admit(ctx, watched, r.streams, idle); err != nil {
		return round, err
	}
	// Warm-up must last until the heap has its full size, which takes longer beside streams.
	if _, err := r.load(ctx, watched, rows[0], "-d", (3 * r.duration).String()); err != nil {
		return round, err
	}
	var lanes []*lane
	for _, row := range rows {
		lanes = append(lanes, &lane{row: row, server: alone})
	}
	// Keepalives fall due while a server is suspended too. The longer it runs, the nearer they come to their true share.
	for _, row := range rows {
		lanes = append(lanes, &lane{row: row, server: watched, extraTurns: 2})
	}
	got, err := r.race(ctx, lanes)
	if err != nil {
		return round, err
	}
	if ended := a.ended.Load(); ended > 0 {
		return round, watched.explain(fmt.Errorf("%d streams ended early", ended))
	}
	round.without, round.with = got[:len(rows)], got[len(rows):]
	without, err := alone.memory()
	if err == nil {
		round.busyKiB, err = a.share(watched, without)
	}
	return round, err
}

func (r *rig) openStreams(ctx context.Context) (section, error) {
	s := section{Title: "Open event streams", Method: fmt.Sprintf("%d callers on a fresh bridge, with and without %d quiet streams at `/events/{id}`. "+
		"A stream's memory is its share of the growth in RSS, half a second after the last one opened, and again after the calls. "+
		"The bridge with streams is warmed for a further %s, in which its heap grows to its full size, and has turns three times as long.", manyCallers, r.streams, 3*r.duration)}
	rows := everyRoute(bridge(), "echo", manyCallers)
	rounds, err := eachRound(r.rounds, func(int) (streamRound, error) { return r.besideStreams(ctx, rows) })
	if err != nil {
		return s, err
	}
	s.atMost(fmt.Sprintf("Memory for each of %d streams (KiB)", r.streams), pick(rounds, func(c streamRound) float64 { return c.quietKiB }), 64)
	s.atMost("The same under load, with garbage (KiB)", pick(rounds, func(c streamRound) float64 { return c.busyKiB }), 64)
	s.line("Route", "Calls/s without", "Calls/s with", "With over without")
	for i, row := range rows {
		without := pick(rounds, func(c streamRound) float64 { return c.without[i].PerSecond })
		with := pick(rounds, func(c streamRound) float64 { return c.with[i].PerSecond })
		s.line(row.route.name, without.format(0), with.format(0), with.over(without).format(2))
		s.atLeast(fmt.Sprintf("Calls/s beside %d streams over without, %s", r.streams, row.route.name), with.over(without), 0.9)
	}
	return s, nil
}
