package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

const largeResult = 5_000_000

func rate(s sample) float64      { return s.PerSecond }
func p50(s sample) float64       { return s.P50 }
func p99(s sample) float64       { return s.P99 }
func anonymous(s sample) float64 { return s.anonymous }
func peak(s sample) float64      { return s.peak }

func (r *rig) atFullSpeed(callers int) []string {
	return []string{"-c", strconv.Itoa(callers), "-warm", (r.duration / 4).String(), "-d", r.duration.String()}
}

func (r *rig) calls(ctx context.Context) (section, error) {
	s := section{
		Title: "Calls", Method: fmt.Sprintf("Each figure is from a fresh process, called for %s. The relay has no features.", r.duration),
	}
	s.line("Server", "Callers", "Calls/s", "p99 (ms)", "Over the relay's",
		"The first bridge row over this", "Anonymous (MiB)", "Peak (MiB)")
	targets := slices.Concat([]target{relay()}, everyRoute("echo"), r.peers)
	for _, load := range []struct {
		callers int
		floor   float64
	}{{32, 0.55}, {1, 0.55}} {
		got, err := interleave(r.rounds, targets,
			func(t target) (sample, error) { return r.sample(ctx, t, r.atFullSpeed(load.callers)...) })
		if err != nil {
			return s, err
		}
		for i, t := range targets {
			rates := pick(got[i], rate)
			ratio := rates.over(pick(got[0], rate))
			s.line(t.name, strconv.Itoa(load.callers), rates.format(0), pick(got[i], p99).format(2), ratio.format(2),
				pick(got[1], rate).over(rates).format(2), pick(got[i], anonymous).format(0), pick(got[i], peak).format(0))
			if t.command[0] == "./bridge" && t.path == "/mcp" {
				s.atLeast(fmt.Sprintf("Calls/s over the relay's: %s, callers: %d", t.name, load.callers), ratio, load.floor)
			}
		}
	}
	return s, nil
}

func (r *rig) largeResults(ctx context.Context) (section, error) {
	s := section{Title: "A result of 5 MB", Method: "The time runs to the last byte, and is the median of 7 calls to a fresh process."}
	targets := append([]target{relay()}, everyRoute("big")...)
	got, err := interleave(r.rounds, targets, func(t target) (sample, error) {
		return r.sample(ctx, t, "-big", strconv.Itoa(largeResult), "-n", "7")
	})
	if err != nil {
		return s, err
	}
	s.line("Server", "Time (ms)", "Over the relay's", "Peak (MiB)")
	for i, t := range targets {
		s.line(t.name, pick(got[i], p50).format(1), pick(got[i], p50).over(pick(got[0], p50)).format(2), pick(got[i], peak).format(0))
	}
	s.atMost("A 5 MB result's time over the relay's", pick(got[1], p50).over(pick(got[0], p50)), 0.7)
	return s, nil
}
