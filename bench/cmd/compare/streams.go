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
	const request = "GET /events/%s HTTP/1.1\r\nHost: %s\r\nAccept: text/event-stream\r\n\r\n"
	if _, err := fmt.Fprintf(conn, request, id, address); err != nil {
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
		line, err = events.ReadString('\n')
		if err != nil {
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

// besideStreams calls a fresh bridge at full speed while it holds quiet streams.
func (r *rig) besideStreams(ctx context.Context, streams int) (sample, error) {
	t := everyRoute("echo")[0]
	s, err := r.start(ctx, t, "")
	if err != nil {
		return sample{}, err
	}
	defer s.stop()
	var a audience
	defer a.leave()
	for len(a.conns) < streams && ctx.Err() == nil {
		if err := a.join(s.address); err != nil {
			return sample{}, s.explain(err)
		}
	}
	// The heap takes longer to reach its full size beside streams.
	got, err := r.load(ctx, s, t, "-c", "32", "-warm", (2 * r.duration).String(), "-d", r.duration.String())
	if ended := a.ended.Load(); ended > 0 {
		return got, s.explain(fmt.Errorf("%d streams ended early", ended))
	}
	return got, err
}

func (r *rig) openStreams(ctx context.Context) (section, error) {
	s := section{Title: "Open event streams", Method: fmt.Sprintf(
		"32 callers, with and without %d quiet streams. A stream's memory is its share of the difference in peak RSS, garbage included.",
		r.streams)}
	got, err := interleave(r.rounds, []int{0, r.streams}, func(streams int) (sample, error) { return r.besideStreams(ctx, streams) })
	if err != nil {
		return s, err
	}
	var each series
	for round, with := range got[1] {
		each = append(each, (with.peak-got[0][round].peak)*1024/float64(r.streams))
	}
	s.line("Calls/s, with over without", "Memory for a stream (KiB)")
	s.line(pick(got[1], rate).over(pick(got[0], rate)).format(2), each.format(1))
	s.atMost("KiB for a stream", each, 128)
	return s, nil
}
