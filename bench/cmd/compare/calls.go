package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

const manyCallers = 32

func rate(s sample) float64 { return s.PerSecond }
func p99(s sample) float64  { return s.P99 }

func (r *rig) calls(ctx context.Context) (section, error) {
	s := section{Title: "Calls", Method: "Each figure is from a fresh process. `bare` has no child, and is the ceiling of HTTP; `relay` has no features."}
	s.line("Server", "Callers", "Calls/s", "p99 (ms)", "Calls/s over the relay's", "CPU for a call (µs): server", "its children", "load generator")
	for _, callers := range []int{manyCallers, 1} {
		rows := slices.Concat([]row{{bare(), session(), callers}, {relay(), session(), callers}}, everyRoute(bridge(), "echo", callers))
		got, err := r.rates(ctx, rows, nil)
		if err != nil {
			return s, err
		}
		baseline := got[1]
		for i, row := range rows {
			ratio := pick(got[i], rate).over(pick(baseline, rate))
			cells := []string{row.String(), strconv.Itoa(callers), pick(got[i], rate).format(0), pick(got[i], p99).format(2), ratio.format(2)}
			for who := range len(cpuTimes{}) {
				cells = append(cells, fmt.Sprintf("%.1f", pick(got[i], func(s sample) float64 { return s.cpu[who] }).median()))
			}
			s.line(cells...)
			switch {
			case row.target.name != bridge().name:
			case callers == 1:
				s.atLeast("Calls/s at 1 caller over the relay's, "+row.route.name, ratio, 0.9)
			default:
				s.atLeast(fmt.Sprintf("Calls/s at %d callers over the relay's, %s", callers, row.route.name), ratio, 1.1)
				s.atMost(fmt.Sprintf("p99 at %d callers over the relay's, %s", callers, row.route.name), pick(got[i], p99).over(pick(baseline, p99)), 1)
			}
		}
	}
	return s, nil
}

func (r *rig) gates(ctx context.Context) (section, error) {
	s := section{Title: "With the gates on", Method: fmt.Sprintf("An API key, a role, a policy rule, a rate limit and the audit ledger, at %d callers.", manyCallers)}
	s.line("Route", "Calls/s, plain", "Calls/s, gated", "p99 (ms), gated", "Gated over plain")
	var rows []row
	for _, plain := range everyRoute(bridge(), "echo", manyCallers) {
		rows = append(rows, plain, row{gatedBridge(), plain.route, plain.callers})
	}
	got, err := r.rates(ctx, rows, nil)
	if err != nil {
		return s, err
	}
	for i := 0; i < len(rows); i += 2 {
		plain, gated := pick(got[i], rate), pick(got[i+1], rate)
		s.line(rows[i].route.name, plain.format(0), gated.format(0), pick(got[i+1], p99).format(2), gated.over(plain).format(2))
		s.atLeast("Calls/s with the gates on over without, "+rows[i].route.name, gated.over(plain), 0.7)
	}
	return s, nil
}
