// Command compare measures the bridge beside a plain relay and any peers, in interleaved rounds on loopback,
// and prints Markdown tables. It needs Linux, and exits 1 if a call failed or a floor is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"mcpbridge/bridge/connect/process"
)

const allSections = "calls,features,interfaces,clients,large,streams,pasted,newcomer,idle,crowd"

type options struct {
	rounds, streams, users int
	duration               time.Duration
	sections, prebuilt     string
	arrivals               float64
	realCrowd              bool
	peers                  []target
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 7, "how many times each row is measured")
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "how long a row is called in each round")
	flag.StringVar(&o.sections, "sections", allSections, "what to measure")
	flag.IntVar(&o.streams, "streams", 10_000, "how many event streams to open")
	flag.IntVar(&o.users, "users", 1000, "how many users the crowd has")
	flag.Float64Var(&o.arrivals, "arrivals", 10, "how many of the crowd's users arrive in a second")
	flag.BoolVar(&o.realCrowd, "real-crowd", false, "have the crowd call server-filesystem, which needs more cores or fewer -arrivals")
	flag.StringVar(&o.prebuilt, "bridge", "", "measure this binary, in place of one built from the tree")
	flag.Func("peer", "another bridge, as `'NAME /PATH COMMAND'`: the shell command serves the program $SERVER at 127.0.0.1:$PORT/PATH",
		func(text string) error {
			fields := strings.SplitN(text, " ", 3)
			if len(fields) < 3 || !strings.HasPrefix(fields[1], "/") {
				return errors.New("give a name, the path of its MCP endpoint and its command")
			}
			o.peers = append(o.peers, target{name: fields[0], path: fields[1], command: []string{"sh", "-c", fields[2]}})
			return nil
		})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if min(o.rounds, o.streams, o.users) < 1 || o.duration <= 0 || o.arrivals <= 0 || flag.NArg() > 0 {
		return errors.New("-rounds, -streams, -users, -arrivals and -duration must be above zero, and there are no arguments: see -help")
	}
	r := &rig{options: o, launcher: process.NewLauncher()}
	defer r.launcher.Close()
	measures := map[string]func(context.Context) (section, error){
		"calls": r.calls, "large": r.largeResults, "streams": r.openStreams,
		"features": r.features, "interfaces": r.interfaces, "clients": r.clients,
		"pasted": r.pasted, "newcomer": r.newcomer, "idle": r.idleServers, "crowd": r.crowd,
	}
	names := strings.Split(o.sections, ",")
	for _, name := range names {
		if measures[name] == nil {
			return fmt.Errorf("there is no section %q: choose among %s", name, allSections)
		}
	}
	r.bin, err = os.MkdirTemp("", "bridge-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.bin) }()
	if err := r.build(ctx); err != nil {
		return err
	}
	fmt.Println(describeMachine())
	fmt.Printf("%d interleaved rounds. Figures are medians, with the range in brackets; ratios are taken within each round.\n", o.rounds)
	var goals []goal
	for _, name := range names {
		fmt.Fprintln(os.Stderr, name)
		s, err := measures[name](ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil { // the other sections are still worth having
			fmt.Fprintln(os.Stderr, err)
			goals = append(goals, goal{Name: name, Result: failed})
			continue
		}
		fmt.Print(s)
		goals = append(goals, s.Goals...)
	}
	fmt.Print(summary(goals))
	return verdict(goals)
}
