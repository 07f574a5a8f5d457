package rules

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

func withGlobal(t *testing.T, calls int) *Rules {
	return compile(t, config.Settings{RateLimits: config.RateLimits{Global: config.Rate{Calls: calls, Period: time.Hour}}})
}

func useUp(t *testing.T, rules *Rules, p *auth.Principal) (calls int) {
	for rules.Charge(t.Context(), p) == nil {
		calls++
	}
	return calls
}

func TestTheGlobalLimitIsSharedByGroupAndThenByUser(t *testing.T) {
	for calls, want := range map[int]string{1: "1 0 0 0", 5: "4 0 1 0", 1000: "840 100 40 20"} {
		synctest.Test(t, func(t *testing.T) {
			rules := withGlobal(t, calls)
			first := useUp(t, rules, &auth.Principal{ID: "ann", Actor: "key"})
			rest := 0
			for n := range 100 {
				rest += useUp(t, rules, &auth.Principal{ID: fmt.Sprint(n), Actor: "key"})
			}
			other := useUp(t, rules, &auth.Principal{ID: "bob", Org: "other"})
			admin := useUp(t, rules, &auth.Principal{ID: "admin", Admin: true})
			if got := fmt.Sprint(first, rest, other, admin); got != want {
				t.Errorf("of %d calls they got %s, want %s", calls, got, want)
			}
		})
	}
}

func TestABusyUserGetsTheWholeRateAndATrueRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules, ann := withGlobal(t, 1000), &auth.Principal{ID: "ann", Org: "a"}
		useUp(t, rules, ann)
		began := time.Now()
		for range 2000 {
			if err := rules.Charge(t.Context(), ann); err != nil {
				time.Sleep(fault.From(err).RetryAfter)
				if err := rules.Charge(t.Context(), ann); err != nil {
					t.Fatalf("after Retry-After: %v", err)
				}
			}
		}
		if took := time.Since(began); took > 2*time.Hour+3*time.Minute { // the first burst borrowed 40 calls
			t.Errorf("two hours' calls took %s", took)
		}
		if useUp(t, rules, &auth.Principal{ID: "bob"}) == 0 {
			t.Error("nothing was left for another user")
		}
	})
}

func TestARefundGivesTheAllowanceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules, bob := withGlobal(t, 50), &auth.Principal{ID: "bob"}
		useUp(t, rules, &auth.Principal{ID: "ann"})
		for range 3 {
			if err := rules.Charge(t.Context(), bob); err != nil {
				t.Fatal(err)
			}
			rules.Refund(t.Context(), bob)
		}
	})
}
