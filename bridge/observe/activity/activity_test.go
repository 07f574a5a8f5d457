package activity

import (
	"bytes"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wire/fault"
)

func TestTrackerKeepsAUsersCountsAndLatestFailuresUntilTheyAreErased(t *testing.T) {
	tracker, ann := New(slog.New(slog.DiscardHandler)), &auth.Principal{ID: "user:ann"}
	tracker.Succeed(ann)
	for n := range 15 {
		tracker.Fail(ann, Failure{RequestID: strconv.Itoa(n), IsRefusal: n < 5})
	}
	got := tracker.Of(ann.Owner())
	if got.Calls != 16 || got.Failed != 10 || got.Refused != 5 || len(got.Failures) != maxFailures || got.Failures[0].RequestID != "14" {
		t.Errorf("got %+v", got)
	}
	if err := tracker.Erase(t.Context(), ann.Owner()); err != nil || tracker.Of(ann.Owner()).Calls != 0 {
		t.Errorf("her calls are still counted: %v", err)
	}
}

func TestTrackerDropsTheUsersOfTheOrganisationThatFillsIt(t *testing.T) {
	tracker, ann := New(slog.New(slog.DiscardHandler)), &auth.Principal{ID: "user:ann", Org: "small"}
	tracker.Succeed(ann)
	for n := range 2 * maxWeight {
		tracker.Succeed(&auth.Principal{ID: strconv.Itoa(n), Org: "large"})
	}
	if len(tracker.byOwner) > maxWeight || tracker.Of(ann.Owner()).Calls != 1 {
		t.Errorf("it holds %d users, and %+v of Ann", len(tracker.byOwner), tracker.Of(ann.Owner()))
	}
}

func TestTrackerLogsNoTextOfATool(t *testing.T) {
	var log bytes.Buffer
	New(slog.New(slog.NewTextHandler(&log, nil))).Fail(&auth.Principal{ID: "a"},
		Failure{RequestID: "r1", Code: fault.ToolError, Detail: "private"})
	if text := log.String(); !strings.Contains(text, "request_id=r1") || strings.Contains(text, "private") {
		t.Errorf("the log has %s", text)
	}
}
