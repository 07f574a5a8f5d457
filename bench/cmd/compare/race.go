package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"time"
)

// turn is how long a lane has the machine to itself. A shared machine's speed drifts within a second, and short turns share the drift out.
const turn = 100 * time.Millisecond

// lane is a row on a running server, with the load generator that calls it.
type lane struct {
	row
	server *server
	// extraTurns lengthens each of its turns by so many.
	extraTurns int

	loadgen *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  bytes.Buffer
	warmed  cpuTimes
}

// rates measures the rows in every round, and returns each row's samples by round. A target that is not running is started afresh for each.
func (r *rig) rates(ctx context.Context, rows []row, running map[*target]*server) ([][]sample, error) {
	all, err := eachRound(r.rounds, func(int) ([]sample, error) { return r.startAndRace(ctx, rows, running) })
	return byItem(all, len(rows)), err
}

func (r *rig) startAndRace(ctx context.Context, rows []row, running map[*target]*server) (_ []sample, err error) {
	var lanes []*lane
	for _, row := range rows {
		s := running[row.target]
		if s == nil {
			if s, err = r.start(ctx, row.target); err != nil {
				return nil, fmt.Errorf("%v: %w", row, err)
			}
			defer s.stop()
		}
		lanes = append(lanes, &lane{row: row, server: s})
	}
	return r.race(ctx, lanes)
}

// race warms each lane and then gives them turns. A server is suspended between its turns, so that its garbage collection falls in its own.
func (r *rig) race(ctx context.Context, lanes []*lane) ([]sample, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, l := range lanes {
		defer l.server.resume()
		if err := l.start(r.loadgen(ctx, l.server, l.row, "-turns", "-d", turn.String(), "-warm", (r.duration / 4).String())); err != nil {
			return nil, err
		}
		l.takeTurn("")
		l.warmed = l.cpuTimes()
	}
	// In a fixed order, the timers that fall due while a server is suspended would always land on the same one of its lanes.
	for range max(1, r.duration/turn) {
		for _, i := range rand.Perm(len(lanes)) {
			for range 1 + lanes[i].extraTurns {
				lanes[i].takeTurn("\n")
			}
		}
	}
	samples := make([]sample, len(lanes))
	for i, l := range lanes {
		var err error
		if samples[i], err = l.finish(); err != nil {
			return nil, fmt.Errorf("%v: %w", l.row, err)
		}
	}
	return samples, nil
}

func (l *lane) start(loadgen *exec.Cmd) (err error) {
	l.loadgen, loadgen.Stderr = loadgen, &l.stderr
	if l.in, err = loadgen.StdinPipe(); err != nil {
		return err
	}
	out, err := loadgen.StdoutPipe()
	if err != nil {
		return err
	}
	l.out = bufio.NewReader(out)
	return loadgen.Start()
}

// takeTurn leaves it to finish to report a load generator that has ended.
func (l *lane) takeTurn(signal string) {
	l.server.resume()
	_, _ = io.WriteString(l.in, signal)
	_, _ = l.out.ReadString('\n')
	l.server.suspend()
}

func (l *lane) finish() (sample, error) {
	used := l.cpuTimes()
	l.server.resume()
	_ = l.in.Close()
	report, _ := io.ReadAll(l.out)
	exit := l.loadgen.Wait()
	got, err := l.server.readSample(append(report, l.stderr.Bytes()...), exit)
	for i := range used {
		got.cpu[i] = (used[i] - l.warmed[i]) / float64(got.Calls)
	}
	return got, err
}
