package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	h "mcpbridge/e2e/harness"
)

const (
	handshakeRevision = "2025-11-25"
	statelessRevision = "2026-07-28"
)

// suiteGoal is what one revision's suite must reach.
type suiteGoal struct {
	revision       string
	passed, scored int
	// strict also wants no warning, and the header scenarios, which the suite leaves unscored.
	strict bool
}

func TestConformance(t *testing.T) {
	t.Parallel()
	rows := []struct {
		name, fixture string
		flags         []string
		goals         []suiteGoal
	}{
		{"v1.8.0 with scope session", "v1.8.0", []string{"--scope", "session"},
			[]suiteGoal{{handshakeRevision, 30, 30, false}, {statelessRevision, 37, 37, false}}},
		// On a 2026 connection this fixture refuses its own four sampling and elicitation scenarios.
		{"v1.8.0", "v1.8.0", nil, []suiteGoal{{handshakeRevision, 26, 30, false}, {statelessRevision, 37, 37, true}}},
		// This fixture lacks the tools for eleven 2026 scenarios.
		{"v1.6.1", "v1.6.1", nil, []suiteGoal{{handshakeRevision, 30, 30, false}, {statelessRevision, 26, 37, false}}},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			b := h.Wrap(t, h.Fixture(t, row.fixture), row.flags...)
			for _, goal := range row.goals {
				checkSuite(t, b.URL+"/mcp", goal)
			}
		})
	}
}

func checkSuite(t *testing.T, url string, goal suiteGoal) {
	t.Helper()
	results := t.TempDir()
	// The exit status cannot tell 26 from 0, so the verdict comes from the checks.
	run := h.Exec(t, h.NPM(t, "conformance", "server", "--url", url, "--requirements", goal.revision, "--timeout", "15000", "-o", results))
	scenarios := scoredScenarios(t, goal.revision)
	wantEqual(t, "scored scenarios", len(scenarios), goal.scored)
	var failed []string
	for _, scenario := range scenarios {
		if faults := scenarioFaults(t, results, scenario, goal.strict); faults != "" {
			failed = append(failed, faults)
		}
	}
	passed := len(scenarios) - len(failed)
	t.Logf("%s: %d of %d\n%s", goal.revision, passed, len(scenarios), strings.Join(failed, ""))
	if passed < goal.passed {
		t.Errorf("%s: %d scenarios passed, want %d\n%s", goal.revision, passed, goal.passed, run.Stderr)
	}
	if !goal.strict {
		return
	}
	for _, scenario := range []string{"http-header-validation", "http-custom-header-server-validation"} {
		if faults := scenarioFaults(t, results, scenario, true); faults != "" {
			t.Error(faults)
		}
	}
}

func scoredScenarios(t *testing.T, revision string) []string {
	t.Helper()
	data, err := os.ReadFile(h.Installed(t, "e2e/tools/node_modules/@modelcontextprotocol/conformance/requirements/"+revision+".yaml"))
	h.Check(t, err)
	var requirements struct{ Server []string }
	h.Check(t, yaml.Unmarshal(data, &requirements))
	return requirements.Server
}

// scenarioFaults gives a line for each reason why a scenario did not pass.
func scenarioFaults(t *testing.T, results, scenario string, strict bool) string {
	t.Helper()
	// A folder's name ends in the time of its run.
	files, err := filepath.Glob(filepath.Join(results, "server-"+scenario+"-????-??-??T*", "checks.json"))
	h.Check(t, err)
	if len(files) != 1 {
		return fmt.Sprintf("%s: %d results, want one\n", scenario, len(files))
	}
	data, err := os.ReadFile(files[0])
	h.Check(t, err)
	var checks []struct{ ID, Status, ErrorMessage string }
	h.Check(t, json.Unmarshal(data, &checks))
	var faults strings.Builder
	succeeded := false
	for _, check := range checks {
		succeeded = succeeded || check.Status == "SUCCESS"
		if check.Status == "FAILURE" || strict && check.Status == "WARNING" {
			fmt.Fprintf(&faults, "%s: %s in %s: %.160s\n", scenario, check.Status, check.ID, check.ErrorMessage)
		}
	}
	if !succeeded && faults.Len() == 0 {
		return scenario + ": no check succeeded\n"
	}
	return faults.String()
}
