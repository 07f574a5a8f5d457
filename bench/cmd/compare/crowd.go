package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"mcpbridge/bridge/wait"
)

const (
	crowdMiB = 1024
	// crowdIdleTimeout is short, since the play packs a long time into two minutes.
	crowdIdleTimeout   = 5 * time.Second
	minThink, maxThink = time.Second, 3 * time.Second
	minAway, maxAway   = 2 * time.Second, 12 * time.Second
)

// crowd is users who arrive, think, call and come back, and their waits. It is safe for concurrent use.
type crowd struct {
	bridge *server
	line   pastedLine

	mu sync.Mutex
	// waits has those of the calls by their label, and of all calls under "".
	waits  map[string]series
	failed int
}

const firstCall, returningCall, laterCall = "A user's first", "The first after coming back", "The second of a visit"

func (r *rig) crowd(ctx context.Context) (section, error) {
	line := pastedLine{"a stand-in that computes for 25 ms at its start", "work", "{}",
		[]string{filepath.Join(r.bin, "slowstart"), "${userDir}"}}
	if r.realCrowd {
		line = pastedLines()[0]
	}
	s := section{Title: "A crowd", Method: fmt.Sprintf("%d users arrive at random, %g a second, at %s. A visit is a token and two calls, "+
		"each after %s to %s of thought. Half come back after %s to %s. `processMemory` is %d MiB and `idleTimeout` %s. It is run once.",
		r.users, r.arrivals, line, minThink, maxThink, minAway, maxAway, crowdMiB, crowdIdleTimeout)}
	running, err := r.serveUsers(ctx, line, object{"processMemory": crowdMiB << 20}, object{"idleTimeout": crowdIdleTimeout.String()})
	if err != nil {
		return s, err
	}
	defer running.stop()
	c := &crowd{bridge: running, line: line, waits: map[string]series{}}
	peakMiB := peakWhile(running, func() { c.play(ctx, r.users, r.arrivals) })
	unready, err := running.unreadyCalls(ctx)
	if err != nil {
		return s, running.explain(err)
	}
	all := len(c.waits[""])
	s.line("Calls", "Count", "Found their process ready", "Median wait (ms)", "p90", "p99", "Longest")
	row := func(label string, waits series, ready string) {
		if len(waits) == 0 {
			return
		}
		ms := func(share float64) string { return fmt.Sprintf("%.0f", waits.percentile(share)) }
		s.line(label, strconv.Itoa(len(waits)), ready, ms(0.5), ms(0.9), ms(0.99), ms(1))
	}
	row("All", c.waits[""], fmt.Sprintf("%.1f%%", 100*(1-unready/float64(all))))
	for _, label := range []string{firstCall, returningCall, laterCall} {
		row(label, c.waits[label], "")
	}
	s.atMost("Visits that failed", series{float64(c.failed)}, 0)
	s.atMost("Peak memory of the crowd's processes (MiB)", series{peakMiB}, crowdMiB)
	return s, nil
}

// play is the same in every run, and returns when the last user has left.
func (c *crowd) play(ctx context.Context, users int, perSecond float64) {
	var present sync.WaitGroup
	defer present.Wait()
	for user := range users {
		random := rand.New(rand.NewPCG(uint64(user), 1))
		if wait.Sleep(ctx, time.Duration(random.ExpFloat64()/perSecond*float64(time.Second))) != nil {
			return
		}
		present.Go(func() {
			name := "u" + strconv.Itoa(user)
			c.noteFailure(c.visit(ctx, name, firstCall, random))
			if user%2 == 0 && pause(ctx, random, minAway, maxAway) == nil {
				c.noteFailure(c.visit(ctx, name, returningCall, random))
			}
		})
	}
}

func pause(ctx context.Context, random *rand.Rand, least, most time.Duration) error {
	return wait.Sleep(ctx, least+time.Duration(random.Int64N(int64(most-least))))
}

func (c *crowd) visit(ctx context.Context, user, opening string, random *rand.Rand) error {
	token, err := c.bridge.mint(ctx, user)
	if err != nil {
		return err
	}
	for _, label := range []string{opening, laterCall} {
		if err := pause(ctx, random, minThink, maxThink); err != nil {
			return err
		}
		ms, err := c.bridge.call(ctx, c.line, token)
		if err != nil {
			return err
		}
		c.noteWait(label, ms)
	}
	return nil
}

func (c *crowd) noteWait(label string, ms float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waits[label] = append(c.waits[label], ms)
	c.waits[""] = append(c.waits[""], ms)
}

func (c *crowd) noteFailure(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed++
	if c.failed == 1 {
		fmt.Fprintln(os.Stderr, err)
	}
}

// unreadyCalls counts those that waited for a start. A user makes one call at a time, so each such start held up one call.
func (s *server) unreadyCalls(ctx context.Context) (count float64, _ error) {
	text, err := s.send(ctx, http.MethodGet, "/metrics?format=prometheus", bearer(adminToken), "")
	if err != nil {
		return 0, err
	}
	for _, found := range []string{"starting", "none"} {
		match := regexp.MustCompile(`bridge_early_starts_total\{found="` + found + `"\} (\d+)`).FindSubmatch(text)
		if match == nil {
			return 0, fmt.Errorf("/metrics does not count the early starts that were %s", found)
		}
		calls, _ := strconv.ParseFloat(string(match[1]), 64)
		count += calls
	}
	return count, nil
}

// peakWhile gives the most MiB that a bridge's processes had at any look during work.
func peakWhile(bridge *server, work func()) (peak float64) {
	working, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		work()
	}()
	for wait.Sleep(working, 2*time.Second) == nil {
		peak = max(peak, anonymousOf(family(bridge.process.PID())[1:]))
	}
	return peak
}
