package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// series is one measure, by round.
type series []float64

func pick[M any](rounds []M, value func(M) float64) (s series) {
	for _, m := range rounds {
		s = append(s, value(m))
	}
	return s
}

// over divides within each round, so that the machine's drift cancels.
func (s series) over(baseline series) (ratios series) {
	for round, value := range s {
		ratios = append(ratios, value/baseline[round])
	}
	return ratios
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile is the least value that a share of them do not exceed.
func (s series) percentile(share float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(share*float64(len(s))))-1]
}

func (s series) format(digits int) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", digits, s.median(), digits, slices.Min(s), digits, slices.Max(s))
}

const met, missed, failed = "met", "missed", "failed"

// goal is one line of the closing table.
type goal struct{ Name, Floor, Figure, Result string }

// section is one table, with its method and the goals judged from it.
type section struct {
	Title, Method string
	Table         [][]string // the first line is the head
	Goals         []goal
}

func (s *section) line(cells ...string) { s.Table = append(s.Table, cells) }

func (s *section) atLeast(name string, figure series, floor float64) {
	s.judge(goal{name, fmt.Sprint("at least ", floor), figure.format(2), missed}, figure.median() >= floor)
}

func (s *section) atMost(name string, figure series, ceiling float64) {
	s.judge(goal{name, fmt.Sprint("at most ", ceiling), figure.format(3), missed}, figure.median() <= ceiling)
}

func (s *section) judge(g goal, isMet bool) {
	if isMet {
		g.Result = met
	}
	s.Goals = append(s.Goals, g)
}

func (s section) String() string {
	text := "\n## " + s.Title + "\n\n" + s.Method + "\n"
	for i, cells := range s.Table {
		if i == 0 {
			text += "\n"
		}
		text += "| " + strings.Join(cells, " | ") + " |\n"
		if i == 0 {
			text += "| --- |" + strings.Repeat(" ---: |", len(cells)-1) + "\n"
		}
	}
	return text
}

func summary(goals []goal) section {
	s := section{Title: "Floors", Method: "Each is judged by its median, before rounding."}
	s.line("Measure", "Floor", "Figure", "Result")
	for _, g := range goals {
		s.line(g.Name, g.Floor, g.Figure, g.Result)
	}
	return s
}

// verdict names every goal that was missed, or whose measurement failed.
func verdict(goals []goal) error {
	var misses []error
	for _, g := range goals {
		if g.Result != met {
			misses = append(misses, fmt.Errorf("%s: %s", g.Result, g.Name))
		}
	}
	return errors.Join(misses...)
}

func describeMachine() string {
	model := ""
	info, _ := os.ReadFile("/proc/cpuinfo") // Linux only
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		model = " (" + string(match[1]) + ")"
	}
	return fmt.Sprintf("%d CPUs%s, shared with the load generator; %s/%s; %s.",
		runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
