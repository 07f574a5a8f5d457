package api_test

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/api/apitest"
)

const (
	// brief is how long a credential lasts that is to expire. It is shorter than a ticket may be idle.
	brief = 50 * time.Second
	form  = "Content-Type: application/x-www-form-urlencoded"
)

// credential is one that has been issued, with the ways to take it away. disable acts through the given bridge.
type credential struct {
	token   string
	headers []string
	disable func(*apitest.Bridge)
	rotate  func()
}

var credentialKinds = map[string]func(w *world, expires bool) credential{
	"static token": func(w *world, _ bool) credential {
		return credential{
			token:   w.token,
			disable: func(b *apitest.Bridge) { w.reloadWith(b, &w.token, "") },
			rotate:  func() { w.reloadWith(w.bridge, &w.token, "the-next-static-token") },
		}
	},
	"key": func(w *world, expires bool) credential { return w.key(`["staff"]`, expires) },
	"JWT": func(w *world, expires bool) credential {
		withdraw := func(next string) {
			w.issuer.kid.Store(&next)
			time.Sleep(2 * time.Second)
			w.bridge.As(w.issuer.sign(next, time.Hour)).Do("GET", "/tools", "") // which has the bridge fetch the keys now
		}
		return credential{
			token:   w.issuer.sign("first", ttlOf(expires)),
			disable: func(*apitest.Bridge) { withdraw("") },
			rotate:  func() { withdraw("second") },
		}
	},
	"OAuth grant": func(w *world, expires bool) credential {
		key := w.key(`["staff"]`, false)
		redeem := w.consent(key.token)
		token := redeem(w.bridge).Want(200).Text("access_token")
		if expires {
			time.Sleep(time.Hour - brief)
		}
		return credential{token: token, disable: func(b *apitest.Bridge) { redeem(b).Want(400, "used before") }, rotate: key.rotate}
	},
	"user token of the admin": func(w *world, expires bool) credential {
		return credential{
			token:   w.mint(w.adminToken, expires),
			disable: func(b *apitest.Bridge) { w.reloadWith(b, &w.adminToken, "") },
			rotate:  func() { w.reloadWith(w.bridge, &w.adminToken, "the-next-admin-token") },
		}
	},
	"user token of a service": func(w *world, expires bool) credential {
		service := w.key(`["service", "staff"]`, false)
		service.token = w.mint(service.token, expires)
		return service
	},
	"acting for a user": func(w *world, expires bool) credential {
		service := w.key(`["service", "staff"]`, expires)
		service.headers = []string{"X-On-Behalf-Of-User-Id: ann"}
		return service
	},
}

func ttlOf(expires bool) time.Duration {
	if expires {
		return brief
	}
	return 2 * time.Hour
}

func (w *world) key(roles string, expires bool) credential {
	terms := fmt.Sprintf(`{"name": "k", "roles": %s, "expiresAt": %d}`, roles, time.Now().Add(ttlOf(expires)).Unix())
	key := w.bridge.As(w.adminToken).Do("POST", "/v1/mcp/keys", terms).Want(200).Text("key")
	named := fmt.Sprintf(`{"key": %q}`, key)
	return credential{
		token:   key,
		disable: func(b *apitest.Bridge) { b.As(w.adminToken).Do("POST", "/v1/mcp/keys/disable", named).Want(200) },
		rotate: func() {
			w.key(roles, false)
			w.bridge.As(w.adminToken).Do("DELETE", "/v1/mcp/keys", named).Want(200)
		},
	}
}

// mint gives claims too long for a link to hold.
func (w *world) mint(minter string, expires bool) string {
	terms := fmt.Sprintf(`{"user": "ann", "roles": ["staff"], "claims": {"team": "a", "long": "%0400d"}, "expiresIn": %d}`,
		0, int(ttlOf(expires).Seconds()))
	return w.bridge.As(minter).Do("POST", "/v1/tokens", terms).Want(200).Text("token")
}

// consent returns what trades its code for tokens.
func (w *world) consent(key string) (redeem func(*apitest.Bridge) *apitest.Reply) {
	const redirect = "http://127.0.0.1:7777/cb"
	browser := apitest.Client{Bridge: w.bridge}
	id := browser.Do("POST", "/oauth/register", `{"redirect_uris": ["`+redirect+`"]}`).Want(201).Text("client_id")
	page := browser.Do("GET", "/oauth/authorize?"+url.Values{
		"client_id": {id}, "redirect_uri": {redirect}, "response_type": {"code"},
		"code_challenge": {"E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"}, "code_challenge_method": {"S256"},
	}.Encode(), "").Want(200)
	request := html.UnescapeString(regexp.MustCompile(`name="request" value="(.*?)"`).FindStringSubmatch(page.Body())[1])
	approval := url.Values{"request": {request}, "key": {key}}.Encode()
	back, _ := url.Parse(browser.Do("POST", "/oauth/authorize", approval, form,
		"Cookie: "+page.Header("Set-Cookie")).Want(303).Header("Location"))
	return func(b *apitest.Bridge) *apitest.Reply {
		return apitest.Client{Bridge: b}.Do("POST", "/oauth/token", url.Values{
			"grant_type": {"authorization_code"}, "client_id": {id}, "code": {back.Query().Get("code")},
			"code_verifier": {"dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"},
		}.Encode(), form)
	}
}

// issuer publishes one signing key beside one that is never used. It runs outside the bubble.
type issuer struct {
	url string
	key ed25519.PrivateKey
	kid atomic.Pointer[string]
}

func startIssuer(t *testing.T) *issuer {
	i := &issuer{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	i.kid.Store(new("first"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close") // an idle connection would keep the bubble's clock still
		const keys = `{"keys": [{"kid": %q, %s}, {"kid": "unused", %[2]s}]}`
		public := base64.RawURLEncoding.EncodeToString(i.key[ed25519.SeedSize:])
		_, _ = fmt.Fprintf(w, keys, *i.kid.Load(), `"kty": "OKP", "crv": "Ed25519", "x": "`+public+`"`)
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *issuer) sign(kid string, ttl time.Duration) string {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": i.url, "aud": "bridge", "sub": "ann", "exp": time.Now().Add(ttl).Unix(), "roles": []string{"staff"}, "team": "a",
	})
	token.Header["kid"] = cmp.Or(kid, "unknown")
	signed, _ := token.SignedString(i.key)
	return signed
}
