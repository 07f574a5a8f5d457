package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// result is a row with one sample for each round.
type result struct {
	row
	samples []sample
}

// column is one measure, computed from a row's sample and the baseline's of the same round.
type column struct {
	title  string
	digits int
	value  func(own, baseline sample) float64
}

func columns() []column {
	return []column{
		{"Calls/s", 0, func(own, _ sample) float64 { return own.PerSecond }},
		{"p99 (ms)", 2, func(own, _ sample) float64 { return own.P99 }},
		{"Ratio", 2, speedRatio},
	}
}

func speedRatio(own, baseline sample) float64 { return own.PerSecond / baseline.PerSecond }

// spread is the median and range of a measure over the rounds.
func (r result) spread(all []result, value func(own, baseline sample) float64) (median, low, high float64) {
	baseline := all[slices.IndexFunc(all, func(b result) bool { return b.String() == r.baseline })]
	var values []float64
	for round, own := range r.samples {
		values = append(values, value(own, baseline.samples[round]))
	}
	slices.Sort(values)
	last := len(values) - 1
	return (values[last/2] + values[(last+1)/2]) / 2, values[0], values[last]
}

func table(results []result) string {
	lines := []string{"| Target | Route | Callers |", "| --- | --- | ---: |"}
	for _, c := range columns() {
		lines[0] += " " + c.title + " |"
		lines[1] += " ---: |"
	}
	lines[0] += " Ratio to |"
	lines[1] += " --- |"
	for _, r := range results {
		line := fmt.Sprintf("| %s | %s | %d |", r.target.name, r.route.name, r.callers)
		for _, c := range columns() {
			median, low, high := r.spread(results, c.value)
			line += fmt.Sprintf(" %.*f (%.*f to %.*f) |", c.digits, median, c.digits, low, c.digits, high)
		}
		lines = append(lines, line+" "+r.baseline+" |")
	}
	return strings.Join(lines, "\n") + "\n"
}

// verdict names every row that is under its floor.
func verdict(results []result) error {
	var misses []error
	for _, r := range results {
		if ratio, _, _ := r.spread(results, speedRatio); ratio < r.floor {
			misses = append(misses, fmt.Errorf("%s reaches %.3f of %s, under its floor of %.2f", r.row, ratio, r.baseline, r.floor))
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
	return fmt.Sprintf("%d CPUs%s, shared with the load generator; %s/%s; %s.", runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
