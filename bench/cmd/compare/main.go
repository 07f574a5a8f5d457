// Command compare measures the bridge beside the bare and relay baselines, and
// with its gates on beside itself, in interleaved rounds on loopback, and prints
// a Markdown table. It exits 1 if a call failed or a row is under its floor.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	rounds   int
	duration time.Duration
	rows     string
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 7, "how many times each row is measured")
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "length of one measurement")
	flag.StringVar(&o.rows, "rows", "", `regular expression that picks rows by name, as in "bridge REST c=32"`)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.rounds < 1 || o.duration <= 0 || flag.NArg() > 0 {
		return errors.New("usage: compare [-rounds N] [-duration D] [-rows REGEXP], with N and D above zero")
	}
	rows, err := selectRows(allRows(), o.rows)
	if err != nil {
		return err
	}
	results, err := measure(ctx, rows, o)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%d interleaved rounds of %s on loopback, every reply verified. "+
		"Figures are medians, with the range in brackets; ratios are taken within each round.\n\n%s",
		describeMachine(), o.rounds, o.duration, table(results))
	return verdict(results)
}

func measure(ctx context.Context, rows []row, o options) ([]result, error) {
	rig, err := newRig(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer rig.close()
	results := make([]result, len(rows))
	for round := range o.rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d\n", round+1, o.rounds)
		for turn := range rows {
			i := turn
			if round%2 == 1 { // back and forth, so that a drifting machine favours no row
				i = len(rows) - 1 - turn
			}
			s, err := rig.sample(ctx, rows[i], o.duration)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", rows[i], err)
			}
			results[i] = result{rows[i], append(results[i].samples, s)}
		}
	}
	return results, nil
}
