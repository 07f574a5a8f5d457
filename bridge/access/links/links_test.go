package links

import (
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
)

func setUp(t *testing.T) (*Links, *auth.Authenticator, *auth.Principal) {
	authenticator := auth.New(config.Auth{Token: "secret"})
	principal, _ := authenticator.Authenticate(t.Context(), "secret")
	return New(seal.New([]byte("key")), storage.InMemory), authenticator, principal
}

func TestATicketLastsWhileInUseAndAMinuteMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links, authenticator, principal := setUp(t)
		ticket, _ := links.Ticket(t.Context(), principal, Stream("a"))
		after := func(wait time.Duration, want bool) {
			t.Helper()
			time.Sleep(wait)
			if _, err := links.Open(t.Context(), authenticator, Stream("a"), ticket); (err == nil) != want {
				t.Fatalf("after %s more: %v", wait, err)
			}
		}
		after(59*time.Second, true)
		release := links.Hold(Stream("a"), ticket)
		after(time.Hour, true)
		release()
		after(59*time.Second, true)
		after(2*time.Second, false)
	})
}

func TestALinkOpensOnlyItsTargetAndOneOfTheReleaseStillOpens(t *testing.T) {
	links, authenticator, principal := setUp(t)
	released := seal.New([]byte("key")).Seal("file a", []byte(principal.Grant), time.Now().Add(time.Hour))
	for _, signature := range []string{released, links.Signer(t.Context(), "o", principal.Grant, time.Hour)(File("a"))} {
		for target, want := range map[Target]bool{File("a"): true, File("b"): false, Stream("a"): false, Media("a", ""): false} {
			if _, err := links.Open(t.Context(), authenticator, target, signature); (err == nil) != want {
				t.Errorf("%s: %v", target, err)
			}
		}
	}
}
