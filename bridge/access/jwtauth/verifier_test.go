package jwtauth

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// fakeIssuer has a path and only RFC 8414 metadata, and publishes keys that cannot be used beside its own.
type fakeIssuer struct {
	*Verifier
	key     ed25519.PrivateKey
	down    atomic.Bool
	fetches atomic.Int64
}

func startIssuer(t testing.TB) *fakeIssuer {
	f := &fakeIssuer{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	f.Verifier = newVerifier(config.JWT{Issuer: "https://issuer.test/tenant", Audience: "bridge"}, slog.New(slog.DiscardHandler), f)
	t.Cleanup(f.Close)
	return f
}

// RoundTrip answers in memory, so that the tests can run on synctest's clock.
func (f *fakeIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch {
	case f.down.Load():
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/oauth-authorization-server/tenant":
		_, _ = w.WriteString(`{"issuer": "https://issuer.test/tenant", "jwks_uri": "https://issuer.test/keys"}`)
	case r.URL.Path == "/keys":
		f.fetches.Add(1)
		const format = `{"keys": [{"kid": "x", "kty": "future"}, {"kid": "enc", "use": "enc", %s}, {"kid": "k", "x5t": "odd", %[1]s}]}`
		public := base64.RawURLEncoding.EncodeToString(f.key[ed25519.SeedSize:])
		_, _ = fmt.Fprintf(w, format, `"kty": "OKP", "crv": "Ed25519", "x": "`+public+`"`)
	default:
		http.NotFound(w, r)
	}
	return w.Result(), nil
}

func (f *fakeIssuer) token(kid string, claims jwt.MapClaims) string {
	claims["iss"], claims["aud"], claims["sub"] = f.settings.Issuer, []string{"other", "bridge"}, "ada"
	if claims["exp"] == nil {
		claims["exp"] = time.Now().Add(time.Hour).Unix()
	}
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["kid"] = kid
	signed, _ := token.SignedString(f.key)
	return signed
}

// expect wants a principal if the code is empty.
func (f *fakeIssuer) expect(t *testing.T, token string, want fault.Code) {
	t.Helper()
	principal, err := f.Verify(t.Context(), token)
	if want == "" && principal == nil || want != "" && !fault.Is(err, want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestClaimsMakeThePrincipalAndItsGrantResumesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startIssuer(t)
		token := f.token("k", jwt.MapClaims{
			"scope": "a b", "scp": []string{"b", "c"}, "roles": []any{"d e", 7}, "org": map[string]any{}, "org_id": "acme", "exp": 4e9,
		})
		got, err := f.Verify(t.Context(), token)
		if err != nil {
			t.Fatal(err)
		}
		want := &auth.Principal{
			ID: "sub:ada", NeedsRole: true, Roles: []string{"a", "b", "c", "d e"}, Org: "acme",
			Expires: time.Unix(4e9, 0), Grant: got.Grant,
		}
		want.Claims, want.Revoked = got.Claims, got.Revoked
		if !strings.Contains(string(got.Claims), `"acme"`) {
			t.Fatalf("the claims are %s", got.Claims)
		}
		if resumed, err := f.Resume(t.Context(), got.Grant); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(resumed, want) {
			t.Fatalf("got %+v, then %+v, %v", got, resumed, err)
		}
		if again, _ := f.Verify(t.Context(), token); again != got {
			t.Fatal("a repeated token was verified again")
		}
		f.expect(t, f.token("enc", jwt.MapClaims{}), fault.Unauthorized)
	})
}

func TestUnknownKeyIDsShareTheirFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, began := startIssuer(t), time.Now()
		var all sync.WaitGroup
		for i := range 200 {
			all.Go(func() {
				if _, err := f.Verify(t.Context(), f.token(fmt.Sprint(i), jwt.MapClaims{})); !fault.Is(err, fault.Unauthorized) {
					t.Errorf("got %v", err)
				}
			})
		}
		all.Wait()
		if fetches := f.fetches.Load(); fetches > 1+int64(time.Since(began)/minFetchGap) {
			t.Fatalf("%d fetches in %s", fetches, time.Since(began))
		}
	})
}

func TestKeysOutlastAnOutageOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startIssuer(t)
		token := f.token("k", jwt.MapClaims{"exp": 4e9})
		f.expect(t, token, "")
		f.down.Store(true)
		f.expect(t, f.token("new", jwt.MapClaims{}), fault.ServerUnavailable)
		time.Sleep(keyTTL - time.Minute)
		f.expect(t, token, "")
		time.Sleep(2 * time.Minute)
		f.expect(t, token, fault.ServerUnavailable)
		f.down.Store(false)
		time.Sleep(maxFetchGap + time.Second)
		f.expect(t, token, "")
	})
}

func BenchmarkRepeatedToken(b *testing.B) {
	f := startIssuer(b)
	token := f.token("k", jwt.MapClaims{})
	for b.Loop() {
		if _, err := f.Verify(b.Context(), token); err != nil {
			b.Fatal(err)
		}
	}
}
