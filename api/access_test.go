package api_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// The ways in which access can end.
const (
	expiry      = "expiry"
	disabling   = "disabling"
	rotation    = "rotation"
	narrowing   = "narrower rights"
	deletion    = "the user's deletion"
	restart     = "a restart"
	anotherNode = "disabling on another node"
)

// What a credential opens. Each list says what it still opens after an ending.
const (
	everything = "call result answer stream ticket session file fileLink mediaLink process account"
	nothing    = ""
	// An idle process ends by idleTimeout, and nobody can reach it until then.
	onlyProcess = "process"
	// Links to files and media outlast a token that is renewed as a matter of routine.
	linksAndProcess = "fileLink mediaLink process"
	// A session stays, and each request in it passes the gates.
	noTools = "session process"
	// What was running or in memory is gone.
	afterRestart = "call result ticket file fileLink mediaLink account"
)

var accessTable = map[string]map[string]string{
	// It has no expiry, roles or user, and each node has its own copy of the settings.
	"static token": {
		expiry: everything, disabling: onlyProcess, rotation: onlyProcess, narrowing: everything,
		deletion: everything, restart: afterRestart, anotherNode: everything,
	},
	"key": {
		expiry: nothing, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: everything, restart: afterRestart, anotherNode: nothing,
	},
	"JWT": {
		expiry: onlyProcess, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: everything, restart: afterRestart, anotherNode: nothing,
	},
	"OAuth grant": {
		expiry: linksAndProcess, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: everything, restart: afterRestart, anotherNode: nothing,
	},
	// Only its own file can take the admin token away.
	"user token of the admin": {
		expiry: linksAndProcess, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: nothing, restart: afterRestart, anotherNode: everything,
	},
	"user token of a service": {
		expiry: linksAndProcess, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: nothing, restart: afterRestart, anotherNode: nothing,
	},
	// After a deletion, the service acts for the id's next holder.
	"acting for a user": {
		expiry: nothing, disabling: nothing, rotation: nothing, narrowing: noTools,
		deletion: "call account", restart: afterRestart, anotherNode: nothing,
	},
}

func TestEachCredentialOpensEachThingUntilEachEnding(t *testing.T) {
	for kind, issue := range credentialKinds {
		for _, ending := range []string{expiry, disabling, rotation, narrowing, deletion, restart, anotherNode} {
			t.Run(kind+"/"+ending, func(t *testing.T) {
				t.Parallel()
				want, isFilled := accessTable[kind][ending]
				if !isFilled {
					t.Fatal("the table has an empty cell")
				}
				issuer := startIssuer(t)
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t, issuer)
					held := issue(w, ending == expiry)
					probes := w.openEverything(held)
					wantOpen(t, "before", probes, everything)
					w.end(held, ending)
					wantOpen(t, "after", probes, want)
				})
			})
		}
	}
}

func wantOpen(t *testing.T, when string, probes map[string]func() bool, want string) {
	t.Helper()
	for thing := range strings.FieldsSeq(everything) {
		if got := probes[thing](); got != slices.Contains(strings.Fields(want), thing) {
			t.Errorf("%s the ending, %s is open: %t", when, thing, got)
		}
	}
	if len(probes) != len(strings.Fields(everything)) {
		t.Errorf("there are %d probes", len(probes))
	}
}
