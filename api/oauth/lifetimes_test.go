package oauth

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type bothSides struct {
	*AuthorizationServer
	resource *Resource
}

func loginServer(url string, tables storage.Tables, redirects ...string) (bothSides, error) {
	login := config.Login{Issuer: "issuer", Subjects: []string{"a"}}
	settings := &config.Settings{Auth: config.Auth{OAuth: config.OAuth{Enabled: true, Login: login, RedirectURIs: redirects}}}
	resource, server, err := New(Options{
		Settings: settings, ListenerURL: url, Secret: []byte("secret"), Tables: tables, Log: slog.New(slog.DiscardHandler),
	})
	if resource != nil {
		resource.Close() // it would poll through all the days of a test
	}
	return bothSides{server, resource}, err
}

func TestCodesTokensAndSignInsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, s := t.Context(), must(loginServer("http://127.0.0.1:1", storage.InMemory))
		approved := grant{User: newUser("issuer", "a", claims{"org_id": "acme"}, nil)}
		code := must(s.issueCode(ctx, request{Client: digest("id"), Challenge: "c"}, approved, "a"))
		tokens := must(s.exchange(ctx, must(s.openVoucher(useCode, "code", code, "id"))))

		time.Sleep(59 * time.Minute)
		if _, err := s.openVoucher(useCode, "code", code, "id"); err == nil {
			t.Error("an old code opens")
		}
		principal := must(s.resource.Verify(ctx, tokens.AccessToken))
		if principal.ID != "sub:a" || principal.Org != "acme" || !principal.NeedsRole || time.Until(principal.Expires) != time.Minute {
			t.Errorf("the token stands for %+v", principal)
		}
		time.Sleep(time.Minute)
		if _, err := s.resource.Verify(ctx, tokens.AccessToken); !fault.Is(err, fault.Unauthorized) {
			t.Errorf("after an hour the token gives %v", err)
		}

		time.Sleep(22*time.Hour + 30*time.Minute)
		tokens = must(s.exchange(ctx, must(s.openVoucher(useRefresh, "token", tokens.RefreshToken[len(refreshPrefix):], "id"))))
		if tokens.ExpiresIn != 1800 {
			t.Errorf("half an hour before the sign-in ends, a token lasts %d s", tokens.ExpiresIn)
		}
		time.Sleep(30 * time.Minute)
		if _, err := s.resource.Resume(ctx, principal.Grant); !fault.Is(err, fault.Unauthorized) {
			t.Errorf("after a day the sign-in gives %v", err)
		}
	})
}

func TestABridgeWithTheSameStateRefusesAnothersToken(t *testing.T) {
	ctx, table := t.Context(), storage.InMemory("", 10)
	shared := func(string, int) storage.Table { return table }
	one, other := must(loginServer("http://127.0.0.1:1", shared)), must(loginServer("http://127.0.0.1:2", shared))
	code := must(one.issueCode(ctx, request{Client: digest("id"), Challenge: "c"}, grant{User: newUser("issuer", "a", nil, nil)}, "a"))
	tokens := must(one.exchange(ctx, must(one.openVoucher(useCode, "code", code, "id"))))
	must(one.resource.Verify(ctx, tokens.AccessToken))
	if _, err := other.resource.Verify(ctx, tokens.AccessToken); !fault.Is(err, fault.Unauthorized) {
		t.Errorf("the other bridge gives %v", err)
	}
}

func TestOnlyWholeAndSafeRedirectsMayBeListed(t *testing.T) {
	for uri, accepted := range map[string]bool{
		"https://app.example.com/cb": true, "editor://mcp/cb": true,
		"http://app.example.com/cb": false, "https://*.example.com/cb": false, "/cb": false, "https://app.example.com/#cb": false,
	} {
		if _, err := loginServer("http://127.0.0.1:1", storage.InMemory, uri); (err == nil) != accepted {
			t.Errorf("%s gives %v", uri, err)
		}
	}
}
