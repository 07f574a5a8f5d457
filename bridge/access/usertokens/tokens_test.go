package usertokens

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
)

func setUp(t *testing.T) (*Tokens, *auth.Principal) {
	authenticator := auth.New(config.Auth{AdminToken: "admin"})
	deletions := users.FollowDeletions(storage.InMemory, slog.New(slog.DiscardHandler), nil)
	t.Cleanup(deletions.Close)
	authenticator.Deletions = deletions
	admin, _ := authenticator.Authenticate(t.Context(), "admin")
	return New(authenticator, []byte("secret")), admin
}

func TestATokenExpiresAndItsGrantDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, admin := setUp(t)
		minted, _ := tokens.Mint(&config.Settings{}, admin, Terms{User: "ann", Claims: []byte(`{"a":1}`), ExpiresIn: time.Minute})
		ann, err := tokens.Verify(t.Context(), minted.Token)
		if err != nil || ann.ID != "user:ann" || ann.Admin || ann.IsService() || !ann.Expires.Equal(minted.Expires) {
			t.Fatalf("got %+v, %v", ann, err)
		}
		time.Sleep(time.Minute)
		if _, err := tokens.Verify(t.Context(), minted.Token); !fault.Is(err, fault.Unauthorized) || !ann.HasEnded() {
			t.Errorf("after its expiry: %v", err)
		}
		if resumed, err := tokens.Resume(t.Context(), ann.Grant); err != nil || string(resumed.Claims) != `{"a":1}` {
			t.Errorf("its grant gives %+v, %v", resumed, err)
		}
	})
}

func TestATokenHasNoMoreThanItsMinter(t *testing.T) {
	tokens, _ := setUp(t)
	service := &auth.Principal{
		ID: "sub:s", NeedsRole: true, Roles: []string{auth.ServiceRole, "reader"}, Toolsets: []string{"a"},
		Expires: time.Now().Add(time.Minute),
	}
	terms := Terms{User: "ann"}
	if err := terms.fitWithin(&config.Settings{}, service); err != nil || !slices.Equal(terms.Roles, []string{"reader"}) {
		t.Errorf("by default it has %q: %v", terms.Roles, err)
	}
	if minted, _ := tokens.Mint(&config.Settings{}, service, terms); !minted.Expires.Equal(service.Expires) {
		t.Errorf("it expires at %s", minted.Expires)
	}
	for _, more := range []Terms{{Roles: []string{"staff"}}, {Roles: []string{auth.ServiceRole}}, {Toolsets: []string{"b"}}, {Org: "o"}} {
		more.User = "ann"
		if _, err := tokens.Mint(&config.Settings{}, service, more); !fault.Is(err, fault.Forbidden) {
			t.Errorf("%+v: %v", more, err)
		}
	}
}
