package main

import (
	"context"
	"fmt"
)

// feature is a kind of call, whose rate must be at least floor times that of a plain one.
type feature struct {
	name   string
	floor  float64
	sample func() (sample, error)
}

func (f feature) String() string { return f.name }

func (r *rig) features(ctx context.Context) (section, error) {
	s := section{Title: "What a feature costs", Method: fmt.Sprintf(
		"32 callers over REST, for %s. A plain call has no auth and one server.", r.duration)}
	plain, load := everyRoute("echo")[2], r.atFullSpeed(32)
	user := userRoute{path: "/tools/" + prefix + "echo", flags: []string{"-rest"}, deployment: deployment{servers: manyServers}}
	features := []feature{
		{"A plain call", 0, func() (sample, error) { return r.sample(ctx, plain, load...) }},
		{"A signed-in user among 20 servers", 0.85, func() (sample, error) { return r.sampleUser(ctx, user, load...) }},
		{"A call with an idempotency key", 0.25, func() (sample, error) { return r.sample(ctx, plain, append(load, "-keyed")...) }},
	}
	got, err := interleave(r.rounds, features, func(f feature) (sample, error) { return f.sample() })
	if err != nil {
		return s, err
	}
	s.line("Call", "Calls/s", "p99 (ms)", "Over a plain call's", "Peak (MiB)")
	for i, f := range features {
		rates := pick(got[i], rate)
		ratio := rates.over(pick(got[0], rate))
		s.line(f.name, rates.format(0), pick(got[i], p99).format(2), ratio.format(2), pick(got[i], peak).format(0))
		if f.floor > 0 {
			s.atLeast(f.name+": calls/s over a plain call's", ratio, f.floor)
		}
	}
	return s, nil
}
