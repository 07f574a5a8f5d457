package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/storage"
)

func TestASpentRefreshTokenWorksForAMomentAndThenEndsItsConsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, s := t.Context(), must(loginServer("http://127.0.0.1:1", storage.InMemory))
		refresh := func(tokens *tokenReply) (*tokenReply, error) {
			return s.exchange(ctx, must(s.openVoucher(useRefresh, "token", tokens.RefreshToken[len(refreshPrefix):], "id")))
		}
		code := must(s.issueCode(ctx, request{Client: digest("id"), Challenge: "c"}, grant{User: newUser("issuer", "a", nil, nil)}, "a"))
		first := must(s.exchange(ctx, must(s.openVoucher(useCode, "code", code, "id"))))
		second := must(refresh(first))
		time.Sleep(refreshGrace - time.Second)
		twin := must(refresh(first))
		time.Sleep(2 * time.Second)
		must(refresh(second))
		latest := must(refresh(twin))
		if _, err := refresh(first); err == nil {
			t.Fatal("a repeat made the grace last longer")
		}
		if _, err := s.resource.Verify(ctx, latest.AccessToken); err == nil {
			t.Error("the consent outlived a token's reuse")
		}
	})
}

func TestADomainCountsOnlyWhereTheProviderVouchesForIt(t *testing.T) {
	const entra, email = "https://login.microsoftonline.com/t1/v2.0", "ann@Example.com"
	for _, c := range []struct {
		issuer string
		claims claims
		want   string
	}{
		{googleIssuer, claims{"email": email, "email_verified": true}, ""},
		{googleIssuer, claims{"email": email, "email_verified": true, "hd": "example.com"}, "example.com"},
		{googleIssuer, claims{"email": "ann@gmail.com", "email_verified": true}, "gmail.com"},
		{entra, claims{"tid": "t1", "email": email, "xms_edov": true}, "example.com"},
		{entra, claims{"tid": "t1", "email": email, "preferred_username": email}, ""},
		{entra, claims{"tid": "t1", "email": email, "xms_edov": true, "idp": "live.com"}, ""},
		{"https://other.example", claims{"email": email, "email_verified": "true", "hd": "x.example"}, "example.com"},
		{"https://other.example", claims{"email": email}, ""},
	} {
		if got := newUser(c.issuer, "a", c.claims, nil).Domain; got != c.want {
			t.Errorf("%s with %v gives %q", c.issuer, c.claims, got)
		}
	}
}

func TestOnlyPublicAddressesMayBeDialledForADocument(t *testing.T) {
	for address, allowed := range map[string]bool{
		"1.1.1.1:443": true, "127.0.0.1:443": false, "[::ffff:10.0.0.1]:443": false, "name:443": false,
	} {
		if (refuseUnlessPublic("tcp", address, nil) == nil) != allowed {
			t.Errorf("%s: allowed is not %t", address, allowed)
		}
	}
}

func TestAClientMayBeADocumentAtItsOwnURL(t *testing.T) {
	fetches := 0
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches++
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/good", http.StatusFound)
			return
		}
		more := map[string]string{
			"/other": `,"client_id":"https://app.example/id"`, "/secret": `,"token_endpoint_auth_method":"client_secret_post"`,
			"/large": strings.Repeat(" ", maxDocumentBytes), "/hosted": `,"redirect_uris":["https://app.example/cb"]`,
		}[r.URL.Path]
		_, _ = fmt.Fprintf(w, `{"client_id":%q,"client_name":"App","redirect_uris":["http://127.0.0.1/cb"]%s}`,
			"https://"+r.Host+r.URL.Path, more)
	}))
	defer site.Close()
	s := must(loginServer("http://127.0.0.1:1", storage.InMemory))
	verifier := strings.Repeat("v", minVerifier)
	authorize := func(path string) string {
		query := url.Values{
			"client_id": {site.URL + path}, "response_type": {"code"}, "code_challenge_method": {"S256"},
			"code_challenge": {digest(verifier)},
		}
		page := httptest.NewRecorder()
		s.askConsent(page, httptest.NewRequest(http.MethodGet, "/?"+query.Encode(), nil))
		return page.Body.String()
	}
	if page := authorize("/good"); !strings.Contains(page, "public address") || fetches != 0 {
		t.Fatalf("a document on loopback was fetched: %s", page)
	}

	s.documents = newDocuments(site.Client().Transport)
	for path, want := range map[string]string{
		"/good": "<dt>Published by</dt><dd><strong>" + site.Listener.Addr().String(), "/moved": "status 302", "/other": "another client_id",
		"/secret": "only public clients", "/large": "over 16384 bytes", "/hosted": "auth.oauth.redirectUris",
		"/": "with a path", "/a/../b": "dot",
	} {
		if page := authorize(path); !strings.Contains(page, want) {
			t.Errorf("%s lacks %q: %s", path, want, page)
		}
	}
	asked := request{Client: digest(site.URL + "/good"), Challenge: digest(verifier)}
	code := must(s.issueCode(t.Context(), asked, grant{User: newUser("issuer", "a", nil, nil)}, "a"))
	form := url.Values{"grant_type": {codeGrant}, "client_id": {site.URL + "/good"}, "code": {code}, "code_verifier": {verifier}}
	redeem, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(form.Encode())), httptest.NewRecorder()
	redeem.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	s.token(reply, redeem)
	if reply.Code != http.StatusOK {
		t.Errorf("the code gives %s", reply.Body)
	}
}
