package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// row is one measure, with a value for each round. A limit of 0 sets no target.
type row struct {
	name   string
	limit  float64
	values []float64
}

type report struct{ rows []*row }

func (r *report) add(name string, value, limit float64) {
	i := slices.IndexFunc(r.rows, func(known *row) bool { return known.name == name })
	if i < 0 {
		i, r.rows = len(r.rows), append(r.rows, &row{name: name, limit: limit})
	}
	r.rows[i].values = append(r.rows[i].values, value)
}

func median(values []float64) float64 {
	sorted, last := slices.Sorted(slices.Values(values)), len(values)-1
	return (sorted[last/2] + sorted[(last+1)/2]) / 2
}

func (r *report) table() string {
	lines := []string{"| Measure | Median (range) | At most |", "| --- | ---: | ---: |"}
	for _, row := range r.rows {
		limit := ""
		if row.limit > 0 {
			limit = fmt.Sprint(row.limit)
		}
		lines = append(lines, fmt.Sprintf("| %s | %.3f (%.3f to %.3f) | %s |", row.name, median(row.values), slices.Min(row.values), slices.Max(row.values), limit))
	}
	return strings.Join(lines, "\n") + "\n"
}

// verdict names every missed target.
func (r *report) verdict() error {
	var misses []error
	for _, row := range r.rows {
		if got := median(row.values); row.limit > 0 && got > row.limit {
			misses = append(misses, fmt.Errorf("%s: %.3f, over its limit of %g", row.name, got, row.limit))
		}
	}
	return errors.Join(misses...)
}
