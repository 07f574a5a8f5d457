package main

import (
	"strings"
	"testing"
)

func TestOnlyAMedianOverItsLimitFailsTheRun(t *testing.T) {
	var r report
	for _, value := range []float64{1, 9, 2} {
		r.add("met", value, 2)
		r.add("free", value, 0)
		r.add("missed", value, 1.1)
	}
	if err := r.verdict(); err == nil || err.Error() != "missed: 2.000, over its limit of 1.1" {
		t.Errorf("verdict = %v", err)
	}
	if got := r.table(); !strings.Contains(got, "| met | 2.000 (1.000 to 9.000) | 2 |") {
		t.Errorf("table:\n%s", got)
	}
}
