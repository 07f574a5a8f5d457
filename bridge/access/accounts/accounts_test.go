package accounts_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"mcpbridge/bridge/access/accounts"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/storage/sqlite"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

// world is an authorization server, and a database that outlasts the bridges which are started on it.
type world struct {
	t        *testing.T
	url, dir string
	database *sqlite.DB

	mu sync.Mutex
	// heard has each code, refresh token or revoked token that the authorization server was sent.
	heard []string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: t.TempDir()}
	w.database = must(sqlite.Open(w.dir))
	t.Cleanup(func() { _ = w.database.Close() })
	provider := httptest.NewServer(w)
	t.Cleanup(provider.Close)
	w.url = provider.URL
	return w
}

// ServeHTTP gives tokens that are named after the code or the refresh token.
func (w *world) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	reply.Header().Set("Content-Type", "application/json")
	given := r.FormValue("code") + r.FormValue("refresh_token") + r.FormValue("token")
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		_, _ = fmt.Fprintf(reply, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"revocation_endpoint":"%[1]s/revoke","code_challenge_methods_supported":["S256"]}`, w.url)
	case "/token", "/revoke":
		w.mu.Lock()
		defer w.mu.Unlock()
		w.heard = append(w.heard, r.URL.Path+" "+given)
		_, _ = fmt.Fprintf(reply, `{"access_token":"access-%s","refresh_token":"refresh-%[1]s","token_type":"Bearer"}`, given)
	default:
		http.NotFound(reply, r)
	}
}

func (w *world) takeHeard() (heard []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	heard, w.heard = w.heard, nil
	return heard
}

// node is a running bridge with the servers "mail" and "work".
type node struct {
	*accounts.Accounts
	t        *testing.T
	settings *config.Settings
}

func (w *world) start(accountsKey string) node {
	yaml := fmt.Sprintf(`{accountsKey: %q, auth: {keys: true}, mcpServers: {
		mail: {url: "%[2]s/mail", oauth: {clientId: id}}, work: {url: "%[2]s/work", oauth: {clientId: id}}}}`, accountsKey, w.url)
	servers := apptest.Servers{"mail": servertest.New(mcp.Stateless), "work": servertest.New(mcp.Stateless)}
	running := apptest.Start(w.t, strings.ReplaceAll(yaml, "\t", " "), servers, func(parts *app.Parts) {
		parts.URL = "http://127.0.0.1:1"
		parts.Database = func() (app.Database, error) { return w.database, nil }
	})
	return node{running.Accounts, w.t, running.Directory.Settings()}
}

// answer is what the authorization server sends back for a sign-in that a user begins.
func (n node) answer(user, server, code string) url.Values {
	link := must(n.Begin(n.t.Context(), new(apptest.User(user)), server))
	return url.Values{"state": {must(url.Parse(link)).Query().Get("state")}, "code": {code}}
}

func (n node) signIn(user, server, code string) {
	equal(n.t, must(n.Finish(n.t.Context(), new(apptest.User(user)), n.answer(user, server, code))), server)
}

func ownerOf(user string) string { return apptest.User(user).Principal.DataOwner() }

func (n node) connected(user string) string {
	return strings.Join(must(n.Connected(n.t.Context(), ownerOf(user))), " ")
}

func (n node) mailOf(user string) upstream.Account {
	return must(n.Supply(n.t.Context(), &n.settings.Servers[0], ownerOf(user))).Tokens
}

func TestAWrongKeyAndANewSignInLoseNoAccount(t *testing.T) {
	w := newWorld(t)
	right := w.start("right")
	right.signIn("ann", "mail", "1")
	right.signIn("ann", "work", "2")

	wrong := w.start("wrong")
	equal(t, wrong.connected("ann"), "")
	wrong.signIn("ann", "mail", "3")
	equal(t, wrong.connected("ann"), "mail")

	equal(t, right.connected("ann"), "mail work")
	equal(t, must(right.mailOf("ann").Token(t.Context())), "access-1")
	equal(t, right.Disconnect(t.Context(), new(apptest.User("ann")), "work"), nil)
	equal(t, must(wrong.mailOf("ann").Token(t.Context())), "access-3")

	equal(t, right.DisconnectAll(t.Context(), ownerOf("ann")), nil)
	equal(t, right.connected("ann")+wrong.connected("ann"), "")
}

func TestEachUserHasTheirOwnAccounts(t *testing.T) {
	n := newWorld(t).start("")
	n.signIn("ann", "mail", "1")
	n.signIn("bob", "work", "2")
	equal(t, []string{n.connected("ann"), n.connected("bob"), n.connected("eve")}, []string{"mail", "work", ""})
	equal(t, must(n.mailOf("bob").Token(t.Context())), "")
}

func TestOnlyWhoBeganASignInFinishesItAndItsCodeIsUsedOnce(t *testing.T) {
	w := newWorld(t)
	n := w.start("")
	answer := n.answer("ann", "mail", "1")
	_, err := n.Finish(t.Context(), new(apptest.User("eve")), answer)
	equal(t, fault.Is(err, fault.Forbidden), true)
	for range 2 {
		must(n.Finish(t.Context(), new(apptest.User("ann")), answer))
	}
	equal(t, []string{n.connected("ann"), n.connected("eve")}, []string{"mail", ""})
	equal(t, w.takeHeard(), []string{"/token 1"})
}

func TestCallsThatAreRefusedAtOnceShareOneRefresh(t *testing.T) {
	w := newWorld(t)
	nodes := []node{w.start(""), w.start("")}
	nodes[0].signIn("ann", "mail", "1")
	var calls sync.WaitGroup
	tokens := make([]string, 6)
	for i := range tokens {
		calls.Go(func() {
			tokens[i] = must(nodes[i%2].mailOf("ann").Refused(t.Context(), "access-1", &http.Response{StatusCode: 401}, false))
		})
	}
	calls.Wait()
	equal(t, strings.Join(tokens, ""), strings.Repeat("access-refresh-1", len(tokens)))
	equal(t, w.takeHeard(), []string{"/token 1", "/token refresh-1"})
}

func TestARemovedAccountIsRevokedAndLeavesNothingInTheFiles(t *testing.T) {
	for name, remove := range map[string]func(n node) error{
		"one": func(n node) error { return n.Disconnect(t.Context(), new(apptest.User("ann")), "mail") },
		"all": func(n node) error { return n.DisconnectAll(t.Context(), ownerOf("ann")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			n := w.start("")
			n.signIn("ann", "mail", "1")
			sealed := must(w.database.Tables("accounts", 1).Get(t.Context(), storage.Key(ownerOf("ann"))))
			equal(t, remove(n), nil)
			equal(t, w.takeHeard(), []string{"/token 1", "/revoke refresh-1"})
			for _, file := range []string{"bridge.db", "bridge.db-wal"} {
				equal(t, bytes.Contains(must(os.ReadFile(filepath.Join(w.dir, file))), sealed), false)
			}
		})
	}
}
