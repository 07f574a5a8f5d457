package accounts_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/storage/sqlite"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

type members = map[string]any

// quirky is a remote server with its provider. BASE in a text stands for its address, and a nil member is left out.
type quirky struct {
	t        *testing.T
	url      string
	database *sqlite.DB

	resource, metadata, registration members
	// tokenError is the answer to every request for a token.
	tokenError string

	// registered has the scope of each registration, and clients those that it still knows.
	registered []string
	clients    map[string]bool
	tokenForms []url.Values
}

func newQuirky(t *testing.T) *quirky {
	q := &quirky{t: t, database: must(sqlite.Open(t.TempDir())), clients: map[string]bool{"id": true}}
	t.Cleanup(func() { _ = q.database.Close() })
	server := httptest.NewServer(q)
	t.Cleanup(server.Close)
	q.url = server.URL
	return q
}

func (q *quirky) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply := func(status int, usual, changes members) {
		maps.Copy(usual, changes)
		maps.DeleteFunc(usual, func(_ string, value any) bool { return value == nil })
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(strings.ReplaceAll(string(must(json.Marshal(usual))), "BASE", q.url)))
	}
	switch path := r.URL.Path; {
	case path == "/.well-known/oauth-protected-resource/v1/mail":
		reply(200, members{"resource": "BASE/v1/mail", "authorization_servers": []string{"BASE"}, "scopes_supported": []string{"mail"}},
			q.resource)
	case strings.HasPrefix(path, "/.well-known/oauth-authorization-server"):
		reply(200, members{
			"issuer": "BASE", "authorization_endpoint": "BASE/authorize", "token_endpoint": "BASE/token",
			"registration_endpoint": "BASE/register", "code_challenge_methods_supported": []string{"S256"},
		}, q.metadata)
	case path == "/register":
		var wanted struct{ Scope string }
		_ = json.NewDecoder(r.Body).Decode(&wanted)
		q.registered = append(q.registered, wanted.Scope)
		id := fmt.Sprint("client", len(q.registered))
		q.clients[id] = true
		reply(201, members{"client_id": id}, q.registration)
	case path == "/token":
		basicID, _, _ := r.BasicAuth()
		isKnown := q.clients[cmp.Or(r.FormValue("client_id"), basicID)]
		q.tokenForms = append(q.tokenForms, r.Form)
		switch {
		case !isKnown:
			reply(401, members{"error": "invalid_client"}, nil)
		case q.tokenError != "" || r.FormValue("code") == "unknown":
			reply(400, members{"error": cmp.Or(q.tokenError, "invalid_grant")}, nil)
		default:
			reply(200, members{"access_token": "access", "refresh_token": "refresh", "token_type": "Bearer"}, nil)
		}
	default:
		http.NotFound(w, r)
	}
}

// start runs a bridge whose server "mail" has some oauth settings.
func (q *quirky) start(oauth string) node {
	if oauth != "" {
		oauth = ", oauth: {" + strings.ReplaceAll(oauth, "BASE", q.url) + "}"
	}
	yaml := fmt.Sprintf(`{auth: {keys: true}, mcpServers: {mail: {url: "%s/v1/mail"%s}}}`, q.url, oauth)
	running := apptest.Start(q.t, yaml, apptest.Servers{"mail": servertest.New(mcp.Stateless)}, func(parts *app.Parts) {
		parts.URL = "http://127.0.0.1:1"
		parts.Database = func() (app.Database, error) { return q.database, nil }
	})
	return node{running.Accounts, q.t, running.Directory.Settings()}
}

// authorize gives the query with which Ann's browser would reach the provider.
func (n node) authorize() (url.Values, error) {
	link, err := n.Begin(n.t.Context(), new(apptest.User("ann")), "mail")
	if err != nil {
		return nil, err
	}
	address, err := n.AuthorizationURL(n.t.Context(), must(url.Parse(link)).Query().Get("state"), "")
	return must(url.Parse(address)).Query(), err
}

func (n node) refused() (string, error) {
	return n.mailOf("ann").Refused(n.t.Context(), "access", &http.Response{StatusCode: http.StatusUnauthorized}, false)
}

func mentions(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one that mentions %q", err, text)
	}
}

func TestProvidersAreTakenAsTheyAreOrTheErrorNamesTheSetting(t *testing.T) {
	servers := func(issuer string) members { return members{"authorization_servers": []string{issuer}} }
	const pkce = "code_challenge_methods_supported"
	for name, test := range map[string]struct {
		resource, metadata members
		// setting is named by the error, and mends it.
		setting string
	}{
		"a slash in both issuers":      {resource: servers("BASE/"), metadata: members{"issuer": "BASE/"}},
		"a slash in the named issuer":  {resource: servers("BASE/")},
		"a resource with a slash":      {resource: members{"resource": "BASE/v1/mail/"}},
		"a resource that is a parent":  {resource: members{"resource": "BASE"}},
		"a resource with a query":      {resource: members{"resource": "BASE/v1/mail?v=1"}},
		"a resource of another server": {resource: members{"resource": "BASE/v1/ma"}, setting: `resource: "BASE/v1/ma"`},
		"no word of PKCE":              {metadata: members{pkce: nil}, setting: `issuer: "BASE"`},
		"another issuer":               {metadata: members{"issuer": "https://other.example"}, setting: `issuer: "BASE"`},
	} {
		t.Run(name, func(t *testing.T) {
			q := newQuirky(t)
			q.resource, q.metadata = test.resource, test.metadata
			if key, _, _ := strings.Cut(test.setting, ":"); key != "" {
				_, err := q.start("").authorize()
				mentions(t, err, "oauth."+key)
			}
			n := q.start(test.setting)
			equal(t, must(n.authorize()).Get("code_challenge_method"), "S256")
			n.signIn("ann", "mail", "1")
		})
	}
}

func TestNoSettingVouchesForAProviderThatLacksS256(t *testing.T) {
	q := newQuirky(t)
	q.metadata = members{"code_challenge_methods_supported": []string{"plain"}}
	_, err := q.start(`issuer: "BASE"`).authorize()
	mentions(t, err, "lacks PKCE")
	equal(t, must(q.start(`grant: client_credentials, clientId: id, clientSecret: s`).refused()), "access")
}

func TestTheBridgeRegistersAgainWhenItsRegistrationHasEnded(t *testing.T) {
	for name, end := range map[string]func(*quirky, node){
		"forgotten": func(q *quirky, _ node) { clear(q.clients) },
		"reset":     func(_ *quirky, n node) { equal(t, n.ResetRegistration(t.Context(), &n.settings.Servers[0]), nil) },
	} {
		q := newQuirky(t)
		n := q.start("")
		for range 2 {
			equal(t, must(n.authorize()).Get("client_id"), "client1")
		}
		end(q, n)
		equal(t, []any{name, must(n.authorize()).Get("client_id"), q.registered}, []any{name, "client2", []string{"mail", "mail"}})
	}
}

func TestAnExpiredRegistrationIsNotUsed(t *testing.T) {
	q := newQuirky(t)
	q.registration = members{"client_secret": "s", "client_secret_expires_at": time.Now().Add(-time.Hour).Unix()}
	n := q.start("")
	n.answer("ann", "mail", "1")
	q.registration = nil
	equal(t, must(n.authorize()).Get("client_id"), "client2")
}

func TestAnAccountIsUsedAfterARestartThoughTheServerNeverAsks(t *testing.T) {
	q := newQuirky(t)
	q.start("").signIn("ann", "mail", "1")
	equal(t, must(q.start("").mailOf("ann").Token(t.Context())), "access")
}

func TestASignInAsksForARefreshTokenAndTakesTheOperatorsParams(t *testing.T) {
	q := newQuirky(t)
	equal(t, must(q.start("").authorize()).Get("access_type"), "offline")
	query := must(q.start(`params: {audience: api, resource: ""}`).authorize())
	equal(t, []any{query.Get("audience"), query.Has("resource")}, []any{"api", false})
}

func TestADeadRefreshTokenLeadsToANewSignInAndAnOutageDoesNot(t *testing.T) {
	for answer, isDead := range map[string]bool{"invalid_grant": true, "invalid_request": true, "temporarily_unavailable": false} {
		q := newQuirky(t)
		n := q.start("")
		n.signIn("ann", "mail", "1")
		q.tokenError = answer
		_, err := n.refused()
		equal(t, []any{answer, fault.Is(err, fault.SignInRequired), n.connected("ann") == ""}, []any{answer, isDead, isDead})
	}
}

func TestAConfiguredSecretGoesToOneIssuerOnly(t *testing.T) {
	const client = "clientId: id, clientSecret: s, grant: client_credentials"
	q := newQuirky(t)
	must(q.start(client).refused())
	q.resource, q.metadata = members{"authorization_servers": []string{"BASE/other"}}, members{"issuer": "BASE/other"}
	q.tokenForms = nil
	_, err := q.start(client).refused()
	mentions(t, err, "oauth.issuer")
	equal(t, len(q.tokenForms), 0)
	must(q.start(client + `, issuer: "BASE/other"`).refused())
}

func TestALinkLeadsToTheAddressThatTheCallerUsed(t *testing.T) {
	n := newQuirky(t).start("")
	caller := apptest.User("ann")
	caller.Host = "tools.example:7557"
	link := must(n.Begin(t.Context(), &caller, "mail"))
	equal(t, strings.HasPrefix(link, "http://tools.example:7557/sign-in/start?"), true)
}
