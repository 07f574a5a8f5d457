package links

import (
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
)

func TestATicketLastsWhileInUseAndAMinuteMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authenticator := New(config.Auth{Token: "secret"})
		principal, _ := authenticator.Authenticate(t.Context(), "secret")
		tickets := NewTickets(authenticator, storage.InMemory)
		ticket, _ := tickets.Issue(t.Context(), principal, "stream")
		after := func(wait time.Duration, want bool) {
			t.Helper()
			time.Sleep(wait)
			if _, err := tickets.Redeem(t.Context(), ticket, "stream"); (err == nil) != want {
				t.Fatalf("after %s more: %v", wait, err)
			}
		}
		after(59*time.Second, true)
		release := tickets.Hold(ticket, "stream")
		after(time.Hour, true)
		release()
		after(59*time.Second, true)
		after(2*time.Second, false)
	})
}
