package e2e

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	h "mcpbridge/e2e/harness"
)

const (
	oauthAdmin    = "oauth-admin-token"
	oauthRedirect = "http://127.0.0.1:7777/cb?app=1"
	oauthHosted   = "https://app.example.com/callback"
	// The pair in RFC 7636, appendix B.
	oauthVerifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	oauthChallenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

func oauthSettings(t *testing.T) h.M {
	return h.M{
		"mcpServers": h.M{"fault": h.Server(h.Fault(t)), "other": h.Server(h.Fault(t))},
		"auth":       h.M{"adminToken": oauthAdmin, "keys": true, "oauth": h.M{"enabled": true, "redirectUris": []string{oauthHosted}}},
		"log":        h.M{"level": "debug"},
	}
}

func oauthKey(b *h.Bridge) string {
	b.As(oauthAdmin).WaitState("fault", "idle")
	b.As(oauthAdmin).WaitState("other", "idle")
	return b.As(oauthAdmin).Post("/v1/mcp/keys", h.M{"name": "laptop", "toolsets": []string{"fault"}}).Want(200).Str("key")
}

// oauthFront is a proxy that passes on only what is below a prefix. Its URL outlasts the bridges that serve starts behind it.
func oauthFront(t *testing.T, prefix string) (base string, serve func(settings h.M) *h.Bridge) {
	var target atomic.Pointer[url.URL]
	front := httptest.NewServer(http.StripPrefix(prefix, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target.Load())
	}}))
	t.Cleanup(front.Close)
	stateDir := t.TempDir()
	return front.URL + prefix, func(settings h.M) *h.Bridge {
		b := h.Serve(t, settings, "--public-url", front.URL+prefix, "--state-dir", stateDir)
		address, err := url.Parse(b.URL)
		h.Check(t, err)
		target.Store(address)
		return b
	}
}

// oauthApp is a registered client with its user's browser, which follows no redirect by itself.
type oauthApp struct {
	*h.Client
	t       *testing.T
	id      string
	browser *http.Client
}

type oauthPage struct {
	*http.Response
	text string
}

func newOAuthApp(t *testing.T, base string) *oauthApp {
	jar, err := cookiejar.New(nil)
	h.Check(t, err)
	app := &oauthApp{Client: h.NewClient(t, base), t: t}
	app.browser = &http.Client{Jar: jar, Timeout: h.Patience, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	app.id = app.Post("/oauth/register", h.M{
		"client_name": "App", "redirect_uris": []string{oauthRedirect, oauthHosted},
	}).Want(201).Str("client_id")
	return app
}

func (a *oauthApp) visit(status int, method, address string, form url.Values, headers ...string) oauthPage {
	a.t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	h.Check(a.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := a.browser.Do(request)
	h.Check(a.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	h.Check(a.t, err)
	if response.StatusCode != status {
		a.t.Fatalf("%s %s gave %d, want %d: %s", method, address, response.StatusCode, status, body)
	}
	return oauthPage{response, string(body)}
}

func (a *oauthApp) authorize(status int, changes url.Values) oauthPage {
	a.t.Helper()
	query := url.Values{
		"client_id": {a.id}, "redirect_uri": {oauthRedirect}, "response_type": {"code"}, "state": {"s 1"},
		"code_challenge": {oauthChallenge}, "code_challenge_method": {"S256"}, "resource": {a.URL + "/mcp"},
	}
	maps.Copy(query, changes)
	return a.visit(status, "GET", a.URL+"/oauth/authorize?"+query.Encode(), nil)
}

func (a *oauthApp) consent(status int, form url.Values, headers ...string) oauthPage {
	a.t.Helper()
	if !form.Has("request") {
		field := regexp.MustCompile(`name="request" value="(.*?)"`).FindStringSubmatch(a.authorize(200, nil).text)
		form.Set("request", html.UnescapeString(field[1]))
	}
	return a.visit(status, "POST", a.URL+"/oauth/authorize", form, headers...)
}

// answer checks a redirect to the client, and gives one of its parameters.
func (a *oauthApp) answer(page oauthPage, name string) string {
	a.t.Helper()
	to, err := page.Location()
	h.Check(a.t, err)
	query := to.Query()
	if !strings.HasPrefix(to.String(), oauthRedirect+"&") || query.Get("state") != "s 1" || query.Get("iss") != a.URL ||
		query.Has("code") == query.Has("error") {
		a.t.Fatalf("redirected to %s", to)
	}
	return to.Query().Get(name)
}

func (a *oauthApp) code(key string) string {
	return a.answer(a.consent(303, url.Values{"key": {key}}), "code")
}

func (a *oauthApp) redeem(code string, changes url.Values) *h.Reply {
	form := url.Values{
		"grant_type": {"authorization_code"}, "client_id": {a.id}, "code": {code}, "code_verifier": {oauthVerifier},
		"redirect_uri": {oauthRedirect},
	}
	maps.Copy(form, changes)
	return a.Post("/oauth/token", form.Encode(), "Content-Type: application/x-www-form-urlencoded")
}

func (a *oauthApp) refresh(tokens *h.Reply) *h.Reply {
	form := url.Values{"grant_type": {"refresh_token"}, "client_id": {a.id}, "refresh_token": {tokens.Str("refresh_token")}}
	return a.Post("/oauth/token", form.Encode(), "Content-Type: application/x-www-form-urlencoded")
}

func (a *oauthApp) bearing(tokens *h.Reply) *h.Client { return a.As(tokens.Str("access_token")) }

func TestOAuthOfficialClientsNeedOnlyTheURLAndAKey(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	t.Run("direct", func(t *testing.T) {
		b := h.Serve(t, oauthSettings(t), "--state-dir", t.TempDir())
		key := oauthKey(b)
		h.Exec(t, h.Script(t, "oauth-client.mjs", chromium, b.URL+"/mcp", key, os.Getenv("E2E_SCREENSHOTS"))).Want(0)
		h.Lacks(t, b.Logs(), key, "bat_", "brt_", "mcp_wrong")
	})
	t.Run("given localhost", func(t *testing.T) {
		b := h.Serve(t, oauthSettings(t), "--state-dir", t.TempDir())
		h.Exec(t, h.Script(t, "oauth-client.mjs", chromium, strings.Replace(b.URL, "127.0.0.1", "localhost", 1)+"/mcp", oauthKey(b))).
			Want(0)
	})
	t.Run("below a prefix", func(t *testing.T) {
		base, serve := oauthFront(t, "/team/bridge")
		h.Exec(t, h.Script(t, "oauth-client.mjs", chromium, base+"/mcp", oauthKey(serve(oauthSettings(t))))).Want(0)
	})
}

func TestOAuthRoutesFollowTheSettings(t *testing.T) {
	t.Parallel()
	const metadata = "/.well-known/oauth-protected-resource"
	off := h.Wrap(t, h.Fault(t), "--auth-token", oauthAdmin)
	off.Get(metadata).Want(404)
	issuer := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(issuer.Close)
	const base = "https://tools.example.com/team"
	jwt := h.Serve(t, h.M{
		"mcpServers": h.M{"fault": h.Server(h.Fault(t))}, "auth": h.M{"jwt": h.M{"issuer": issuer.URL, "audience": base + "/mcp"}},
	}, "--public-url", base)
	for _, path := range []string{"", "/mcp", "/servers/fault/mcp"} {
		for _, prefix := range []string{"", "/team"} {
			jwt.Get(metadata+prefix+path, "X-Forwarded-Host: other.example").Want(200).Is("resource", base+path).
				Is("authorization_servers", []string{issuer.URL})
		}
	}
	jwt.Get(metadata + "/tools").Want(404)
	h.Contains(t, jwt.As("bat_x").Post("/mcp", h.M{}).Want(401).Header.Get("WWW-Authenticate"),
		`Bearer resource_metadata="`+base+metadata+`/mcp"`)
	for _, b := range []*h.Bridge{off, jwt} {
		for _, route := range []string{
			"GET /.well-known/oauth-authorization-server", "POST /oauth/register", "GET /oauth/authorize",
			"POST /oauth/authorize", "GET /oauth/callback", "POST /oauth/token",
		} {
			method, path, _ := strings.Cut(route, " ")
			b.Do(method, path, nil).Want(404)
		}
	}
}

func TestOAuthRefusals(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, oauthSettings(t), "--state-dir", t.TempDir())
	key, app, other := oauthKey(b), newOAuthApp(t, b.URL), newOAuthApp(t, b.URL)

	b.Post("/oauth/register", h.M{
		"client_name": strings.Repeat("é", 200), "redirect_uris": []string{"http://[::1]/cb", "http://localhost:1"},
	}).Want(201)
	for _, body := range []any{
		"{", "[]", h.M{"client_name": strings.Repeat("é", 201)}, h.M{"client_name": 1},
		h.M{"grant_types": []string{"implicit"}}, h.M{"x": strings.Repeat("x", 70_000)},
	} {
		b.Post("/oauth/register", body).Want(400).Is("error", "invalid_client_metadata")
	}
	b.Post("/oauth/register", h.M{}).Want(400).Is("error", "invalid_redirect_uri")
	for _, uri := range []string{
		"", oauthHosted + "/x", "http://localhost.example.com/", "http://localhost@example.com/", "http://a@localhost/",
		"http://localhost/#x", "javascript://localhost/",
	} {
		b.Post("/oauth/register", h.M{"redirect_uris": []string{uri}}).Want(400).Is("error", "invalid_redirect_uri")
	}
	editors := []string{
		"https://insiders.vscode.dev/redirect", "https://vscode.dev/redirect", "http://127.0.0.1/", "http://127.0.0.1:33418/",
	}
	b.Post("/oauth/register", h.M{"redirect_uris": editors}).Want(201).Is("redirect_uris", editors[2:])
	b.WaitLog(editors[1])

	page := app.authorize(200, url.Values{
		"redirect_uri": {"http://127.0.0.1:8888/cb?app=1"}, "resource": {b.URL + "/servers/fault/mcp", b.URL + "/"},
	})
	h.Contains(t, page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	h.Contains(t, app.authorize(200, url.Values{"redirect_uri": {oauthHosted}}).text, "<strong>app.example.com</strong>")
	for _, unredirected := range []url.Values{
		{"client_id": {"x"}}, {"redirect_uri": nil}, {"redirect_uri": {"http://127.0.0.1:7777/other"}},
		{"redirect_uri": {"https://app.example.com:8443/callback"}},
		{"redirect_uri": {"https://example.com/"}, "response_type": {"token"}},
		{"redirect_uri": {oauthRedirect, oauthHosted}}, {"state": {strings.Repeat("s", 2049)}},
	} {
		app.authorize(400, unredirected)
	}
	for code, cases := range map[string][]url.Values{
		"unsupported_response_type": {{"response_type": {"token"}}},
		"invalid_request": {
			{"code_challenge": nil}, {"code_challenge": {"short"}}, {"code_challenge_method": nil}, {"code_challenge_method": {"plain"}},
		},
		"invalid_target": {{"resource": {"https://example.com/mcp"}}, {"resource": {b.URL + "/mcp", b.URL + "/elsewhere"}}},
	} {
		for _, changes := range cases {
			h.Contains(t, app.answer(app.authorize(303, changes), "error"), code)
		}
	}

	h.Contains(t, app.answer(app.consent(303, url.Values{"deny": {"1"}, "key": {key}}), "error"), "access_denied")
	for _, wrong := range []string{"", oauthAdmin, key + "x"} {
		h.Lacks(t, app.consent(403, url.Values{"key": {wrong}}).text, key)
	}
	app.consent(400, url.Values{"key": {key}, "request": {app.id}})
	app.consent(403, url.Values{"key": {key}}, "Origin: http://127.0.0.1:7777")
	app.consent(403, url.Values{"key": {key}}, "Sec-Fetch-Site: cross-site")

	code := app.code(key)
	for want, cases := range map[string][]url.Values{
		"invalid_grant": {
			{"code_verifier": nil}, {"code_verifier": {oauthChallenge}}, {"redirect_uri": {oauthHosted}},
			{"client_id": {other.id}}, {"code": {app.id}}, {"grant_type": {"refresh_token"}, "refresh_token": {code}},
		},
		"invalid_client":         {{"client_id": {"x"}}},
		"invalid_request":        {{"code": nil}, {"code": {code, code}}, {"grant_type": nil}},
		"invalid_target":         {{"resource": {"https://example.com/mcp"}}},
		"unsupported_grant_type": {{"grant_type": {"password"}}},
	} {
		for _, changes := range cases {
			app.redeem(code, changes).Want(400).Is("error", want)
		}
	}
	tokens := app.redeem(code, nil).Want(200).WantHeader("Cache-Control", "no-store")
	tokens.Is("expires_in", 3600)
	app.bearing(tokens).Get("/tools").Want(200)
	for _, wrong := range []string{code, "bat_" + code, "bat_" + tokens.Str("refresh_token")[4:], tokens.Str("access_token") + "A"} {
		app.As(wrong).Get("/tools").Want(401)
	}
	other.refresh(tokens).Want(400).Is("error", "invalid_grant")
	app.redeem(code, nil).Want(400).Is("error", "invalid_grant")
	app.bearing(tokens).Get("/tools").Want(401)
	h.Lacks(t, b.Logs(), key, code, oauthAdmin, oauthVerifier, "bat_", "brt_")
}

func TestOAuthTokensStandForTheKeyAndEndWithIt(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, oauthSettings(t), "--state-dir", t.TempDir())
	key, app := oauthKey(b), newOAuthApp(t, b.URL)
	tokens, unredeemed := app.redeem(app.code(key), nil).Want(200), app.code(key)
	listed := strings.Join(app.bearing(tokens).Tools(), " ")
	h.Contains(t, listed, "fault__echo")
	h.Lacks(t, listed, "other__")
	stream := app.bearing(tokens).Events("mine")

	b.As(oauthAdmin).Post("/v1/mcp/keys/disable", h.M{"key": key}).Want(200)
	h.Contains(t, app.bearing(tokens).Get("/tools").Want(401).Header.Get("WWW-Authenticate"), "resource_metadata=")
	app.refresh(tokens).Want(400).Is("error", "invalid_grant")
	app.redeem(unredeemed, nil).Want(400).Is("error", "invalid_grant")
	app.consent(403, url.Values{"key": {key}})
	stream.Rest()
}

func TestOAuthRefreshSurvivesARestart(t *testing.T) {
	t.Parallel()
	base, serve := oauthFront(t, "")
	b := serve(oauthSettings(t))
	key, app := oauthKey(b), newOAuthApp(t, base)
	first := app.redeem(app.code(key), nil).Want(200)
	second := app.refresh(first).Want(200)
	b.Signal(os.Kill)
	b.Wait(t)
	serve(oauthSettings(t))

	third := app.refresh(second).Want(200)
	app.bearing(third).Get("/tools").Want(200)
}

// signIn consents and follows the provider's redirects, up to the bridge's callback.
func (a *oauthApp) signIn(account string) (callback string) {
	a.t.Helper()
	page := a.consent(303, url.Values{})
	for {
		to, err := page.Location()
		h.Check(a.t, err)
		if strings.HasPrefix(to.String(), a.URL+"/oauth/callback") {
			return to.String()
		}
		page = a.visit(303, "GET", to.String(), nil, "Cookie: account="+account)
	}
}

func TestOAuthLoginAtARealProvider(t *testing.T) {
	t.Parallel()
	const secret = "provider-client-secret"
	base, serve := oauthFront(t, "/team")
	provider := h.Spawn(t, h.Options{Args: h.Script(t, "oauth-provider.mjs", base+"/oauth/callback", secret)})
	var issuer []string
	h.Eventually(t, "the provider listens", func() bool {
		issuer = regexp.MustCompile(`issuer=(.*);`).FindStringSubmatch(provider.Logs())
		return issuer != nil
	})
	login := h.M{
		"issuer": issuer[1], "clientId": "bridge", "clientSecret": secret, "subjects": []string{"listed"},
		"domains": []string{"example.com"}, "groups": []string{"staff"}, "roles": []string{"everyone"},
	}
	settings := oauthSettings(t)
	settings["auth"] = h.M{"adminToken": oauthAdmin, "oauth": h.M{"enabled": true, "redirectUris": []string{oauthHosted}, "login": login}}
	settings["roles"] = h.M{"everyone": h.M{"allow": []string{"fault__echo"}}, "staff": h.M{"allow": []string{"fault__stats"}}}
	b := serve(settings)
	b.As(oauthAdmin).WaitState("fault", "idle")

	bearers := map[string]*h.Client{}
	for account, tools := range map[string][]string{
		"listed": {"fault__echo"}, "verified": {"fault__echo"}, "member": {"fault__echo", "fault__stats"},
	} {
		app := newOAuthApp(t, base)
		callback := app.signIn(account)
		newOAuthApp(t, base).visit(400, "GET", callback, nil)
		tokens := app.redeem(app.answer(app.visit(303, "GET", callback, nil), "code"), nil).Want(200)
		app.visit(400, "GET", callback, nil)
		bearers[account] = app.bearing(app.refresh(tokens).Want(200))
		h.Parse(t, h.JSON(t, bearers[account].Tools())).Is("", tools)
		b.WaitLog("sub:" + account)
	}
	ticketed := bearers["member"].Post("/events/mine/ticket", nil).Want(200).Str("url")
	b.Stream("GET", strings.TrimPrefix(ticketed, base), nil).Close()
	for _, account := range []string{"unverified", "lookalike"} {
		app := newOAuthApp(t, base)
		h.Contains(t, app.visit(403, "GET", app.signIn(account), nil).text, "not allowed")
	}
	app := newOAuthApp(t, base)
	app.visit(502, "GET", strings.Replace(app.signIn("listed"), "iss=http", "iss=https", 1), nil)
	h.Lacks(t, b.Logs(), secret, "bat_", "brt_", "eyJ")

	b.Signal(os.Kill)
	b.Wait(t)
	delete(login, "groups")
	serve(settings)
	bearers["listed"].Get("/tools").Want(200)
	bearers["member"].Get("/tools").Want(401)
}
