package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func mustSelect(t *testing.T, pattern string) []row {
	t.Helper()
	rows, err := selectRows(allRows(), pattern)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func withRates(r row, rates ...float64) result {
	res := result{row: r}
	for _, rate := range rates {
		res.samples = append(res.samples, sample{PerSecond: rate, P99: 1})
	}
	return res
}

func TestAFilterKeepsTheBaselineThatItsRowsNeed(t *testing.T) {
	if got := fmt.Sprint(mustSelect(t, "bridge REST c=32")); got != "[relay /mcp c=32 bridge REST c=32]" {
		t.Errorf("rows = %s", got)
	}
	for _, pattern := range []string{"(", "no such row"} {
		if _, err := selectRows(allRows(), pattern); err == nil {
			t.Errorf("-rows %q was accepted", pattern)
		}
	}
}

func TestRatiosAreTakenWithinEachRound(t *testing.T) {
	rows := mustSelect(t, "bridge REST c=32")
	// The ratio of the medians would be 0.9, and pass.
	results := []result{withRates(rows[0], 100, 200, 400), withRates(rows[1], 70, 180, 200)}
	want := "| bridge | REST | 32 | 180 (70 to 200) | 1.00 (1.00 to 1.00) | 0.70 (0.50 to 0.90) |"
	if got := table(results); !strings.Contains(got, want) {
		t.Errorf("want %s in\n%s", want, got)
	}
	if err := verdict(results); err == nil || !strings.Contains(err.Error(), "bridge REST c=32 reaches 0.700") {
		t.Errorf("verdict = %v", err)
	}
	if err := verdict([]result{withRates(rows[0], 100, 100), withRates(rows[1], 75, 95)}); err != nil {
		t.Errorf("a median of 0.85 failed: %v", err)
	}
}

func TestTheGatedBridgeIsHeldToThePlainOne(t *testing.T) {
	rows := mustSelect(t, "gated REST")
	if got := fmt.Sprint(rows); got != "[relay /mcp c=32 bridge REST c=32 gated REST c=32]" {
		t.Fatalf("rows = %s", got)
	}
	judge := func(plain, gated float64) error {
		return verdict([]result{withRates(rows[0], 100), withRates(rows[1], plain), withRates(rows[2], gated)})
	}
	if err := judge(200, 138); err == nil || !strings.Contains(err.Error(), "gated REST c=32 reaches 0.690 of bridge REST c=32") {
		t.Errorf("verdict = %v", err)
	}
	if err := judge(90, 64); err != nil {
		t.Errorf("0.71 of the plain bridge failed: %v", err)
	}
}

func TestRealCallsAreMeasuredAndAFailedOneFailsTheRun(t *testing.T) {
	rows := mustSelect(t, "relay /mcp c=32")
	rig, err := newRig(t.Context(), rows)
	if err != nil {
		t.Fatal(err)
	}
	defer rig.close()
	relay := rows[0]
	if got, err := rig.sample(t.Context(), relay, 500*time.Millisecond); err != nil || got.P99 <= 0 {
		t.Errorf("sample = %+v, %v", got, err)
	}
	relay.route = route{path: "/tools/echo", loadgen: []string{"-rest"}} // the relay has no such route
	if _, err := rig.sample(t.Context(), relay, 500*time.Millisecond); err == nil || !strings.Contains(err.Error(), "HTTP 404") {
		t.Errorf("calls to a missing route gave %v", err)
	}
}
