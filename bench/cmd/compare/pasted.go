package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpbridge/bridge/wait"
)

const (
	warning = 2 * time.Second
	// memoryRest lets a launcher's runtime give back what it needed only to start.
	memoryRest = 15 * time.Second
)

// pastedLines has two of each kind. The bridge was tuned on the first of each only.
func pastedLines() []pastedLine {
	const thought = `{"thought":"x","nextThoughtNeeded":false,"thoughtNumber":1,"totalThoughts":1}`
	return []pastedLine{
		{"server-filesystem", "list_allowed_directories", "{}",
			strings.Fields("npx -y @modelcontextprotocol/server-filesystem ${userDir}")},
		{"server-sequential-thinking", "sequentialthinking", thought,
			strings.Fields("npx -y @modelcontextprotocol/server-sequential-thinking")},
		{"mcp-server-time", "get_current_time", `{"timezone":"UTC"}`, strings.Fields("uvx mcp-server-time")},
		{"mcp-server-calculator", "calculate", `{"expression":"1+1"}`, strings.Fields("uvx mcp-server-calculator")},
	}
}

func (l pastedLine) isNpx() bool { return l.command[0] == "npx" }

// way is how a first call is made.
type way string

const asWritten, warned, unwarned way = "as written", "after a token", "with no warning"

func (r *rig) pasted(ctx context.Context) (section, error) {
	s := section{Title: "A pasted line, for each user", Method: fmt.Sprintf("Default settings with user tokens and `${userDir}`, "+
		"beside the same line run with no bridge. Packages are installed beforehand. Memory is anonymous, read once after %s.", memoryRest)}
	s.line("Server", "As written (ms)", fmt.Sprintf("%s after the token (ms)", warning), "Ratio", "No warning (ms)", "Ratio",
		"As written (MiB)", "A user (MiB)", "Ratio")
	lines := pastedLines()
	var bridges []*server
	var waits [][][]float64
	for _, line := range lines {
		running, err := r.serveUsers(ctx, line, nil, nil)
		if err != nil {
			return s, fmt.Errorf("%s: %w", line, err)
		}
		defer running.stop()
		got, err := r.firstCalls(ctx, running, line)
		if err != nil {
			return s, fmt.Errorf("%s: %w", line, err)
		}
		bridges, waits = append(bridges, running), append(waits, got)
	}
	launcherMiB, userMiB, err := r.memoryAtRest(ctx, bridges, lines)
	if err != nil {
		return s, err
	}
	for i, line := range lines {
		launcher, early, cold := series(waits[i][0]), series(waits[i][1]), series(waits[i][2])
		memory := userMiB[i] / launcherMiB[i]
		s.line(fmt.Sprintf("`%s` %s", line.command[0], line), launcher.format(0),
			early.format(0), early.over(launcher).format(3), cold.format(0), cold.over(launcher).format(2),
			fmt.Sprintf("%.0f", launcherMiB[i]), fmt.Sprintf("%.0f", userMiB[i]), fmt.Sprintf("%.2f", memory))
		s.atMost("A first call after a token, "+line.name, early.over(launcher), 0.03)
		if line.isNpx() {
			s.atMost("A first call with no warning, "+line.name, cold.over(launcher), 0.4)
			s.atMost("A user's memory at rest, "+line.name, series{memory}, 0.5)
		} else {
			s.atMost("A first call with no warning, "+line.name, cold.over(launcher), 0.65)
		}
	}
	return s, nil
}

// firstCalls gives the milliseconds of each way, by round.
func (r *rig) firstCalls(ctx context.Context, running *server, line pastedLine) ([][]float64, error) {
	measure := func(w way) (float64, error) {
		if w != asWritten {
			return running.newUsersCall(ctx, line, w)
		}
		child, ms, err := r.runAsWritten(ctx, line)
		if err == nil {
			child.Close()
		}
		return ms, err
	}
	if _, err := measure(asWritten); err != nil { // it fills the launcher's cache
		return nil, err
	}
	return interleave(r.rounds, []way{asWritten, warned, unwarned}, measure)
}

// newUsersCall leaves no process behind. A call that follows its token at once comes before any early start.
func (s *server) newUsersCall(ctx context.Context, line pastedLine, w way) (float64, error) {
	user := rand.Text()
	token, err := s.mint(ctx, user)
	if err != nil {
		return 0, err
	}
	if w == warned {
		time.Sleep(warning)
	}
	ms, err := s.call(ctx, line, token)
	if err != nil {
		return 0, err
	}
	return ms, s.deleteUser(ctx, user)
}

// memoryAtRest gives the MiB of each line as written, and of one user's processes. All rest together, to save time.
func (r *rig) memoryAtRest(ctx context.Context, bridges []*server, lines []pastedLine) (launcherMiB, userMiB []float64, _ error) {
	var launchers []int
	var withoutUser [][]int
	for i, line := range lines {
		child, _, err := r.runAsWritten(ctx, line)
		if err != nil {
			return nil, nil, err
		}
		defer child.Close()
		launchers, withoutUser = append(launchers, child.PID()), append(withoutUser, family(bridges[i].process.PID()))
		token, err := bridges[i].mint(ctx, "resting")
		if err != nil {
			return nil, nil, err
		}
		if _, err := bridges[i].call(ctx, line, token); err != nil {
			return nil, nil, err
		}
	}
	if err := wait.Sleep(ctx, memoryRest); err != nil {
		return nil, nil, err
	}
	for i, running := range bridges {
		own := slices.DeleteFunc(family(running.process.PID()), func(pid int) bool { return slices.Contains(withoutUser[i], pid) })
		if len(own) == 0 {
			return nil, nil, fmt.Errorf("%s: the user's process has not lasted", lines[i])
		}
		launcherMiB, userMiB = append(launcherMiB, anonymousOf(family(launchers[i]))), append(userMiB, anonymousOf(own))
	}
	return launcherMiB, userMiB, nil
}
