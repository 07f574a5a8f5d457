package accounts_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

const takesKey = `headers: {Authorization: "Bearer ${secret:pat}"}`

// startWith runs a bridge whose server "mail" has some keys.
func (w *world) startWith(keys string) node {
	mail := servertest.New(mcp.Stateless)
	yaml := fmt.Sprintf(`{auth: {keys: true}, mcpServers: {mail: {url: "%s/mail", %s}}}`, w.url, keys)
	running := apptest.Start(w.t, yaml, apptest.Servers{"mail": mail}, func(parts *app.Parts) {
		parts.URL = "http://127.0.0.1:1"
		parts.Database = func() (app.Database, error) { return w.database, nil }
	})
	return node{running.Accounts, w.t, running.Directory.Settings()}
}

func (n node) setKey(caller bridge.Caller, key string) error {
	_, err := n.SetSecrets(n.t.Context(), &caller, "mail", map[string]string{"pat": key})
	return err
}

func deletedAnn() bridge.Caller {
	ann := apptest.User("ann")
	revoked, revoke := context.WithCancel(context.Background())
	revoke()
	ann.Principal.Revoked = revoked
	return ann
}

func TestAnEarlierSignInDoesNotReplaceAKey(t *testing.T) {
	w := newWorld(t)
	w.start("").signIn("ann", "mail", "1")
	n := w.startWith(takesKey)
	equal(t, n.setKey(apptest.User("ann"), "key"), nil)
	equal(t, must(n.mailOf("ann").Token(t.Context())), "")
	equal(t, must(n.List(t.Context(), new(apptest.User("ann"))))[0].TakesSignIn, false)
}

func TestAUserIsToldOfARefusalOnlyForTheKeyThatTheyHave(t *testing.T) {
	n := newWorld(t).startWith(takesKey + ", secrets: {pat: {optional: true}}")
	isTold := func(process upstream.Account) bool {
		_, err := process.Refused(t.Context(), "", &http.Response{StatusCode: http.StatusUnauthorized}, false)
		equal(t, fault.From(err).WantsSecrets, true)
		return fault.From(err).SecretsRefused
	}
	equal(t, isTold(n.mailOf("ann")), false)
	equal(t, n.setKey(apptest.User("ann"), "old"), nil)
	withOldKey := n.mailOf("ann")
	equal(t, isTold(withOldKey), true)
	equal(t, n.setKey(apptest.User("ann"), "new"), nil)
	equal(t, isTold(withOldKey), false)
}

func TestATokenThatExpiresDuringAChangeLosesNoKey(t *testing.T) {
	n := newWorld(t).startWith(takesKey)
	equal(t, n.setKey(apptest.User("ann"), "old"), nil)
	expired := apptest.User("ann")
	expired.Principal.Expires = time.Now()
	equal(t, n.setKey(expired, "new"), nil)
	equal(t, must(n.Supply(t.Context(), &n.settings.Servers[0], ownerOf("ann"))).Secrets["pat"], "new")
}

func TestAUserWhoIsDeletedMidwayKeepsNoKeyAndNoAccount(t *testing.T) {
	w := newWorld(t)
	keyed := w.startWith(takesKey)
	equal(t, fault.Is(keyed.setKey(deletedAnn(), "key"), fault.Unauthorized), true)
	equal(t, keyed.connected("ann"), "")

	n := w.start("")
	_, err := n.Finish(t.Context(), new(deletedAnn()), n.answer("ann", "mail", "1"))
	equal(t, fault.Is(err, fault.Unauthorized), true)
	equal(t, n.connected("ann"), "")
	equal(t, w.takeHeard(), []string{"/token 1", "/revoke refresh-1"})
}

func TestANewClientSecretDoesNotGoToAnAccountsEarlierIssuer(t *testing.T) {
	q := newQuirky(t)
	q.metadata = members{"token_endpoint_auth_methods_supported": []string{"client_secret_post"}}
	q.start(`clientId: id, clientSecret: old`).signIn("ann", "mail", "2")
	secretSent := func(oauth string) string {
		must(q.start(oauth).refused())
		return q.tokenForms[len(q.tokenForms)-1].Get("client_secret")
	}
	equal(t, secretSent(`clientId: id, clientSecret: rotated`), "rotated")
	other := newQuirky(t)
	equal(t, secretSent(`clientId: id, clientSecret: others, issuer: "`+other.url+`"`), "rotated")
}

func TestAnAccountOfAnEarlierReleaseIsUsedAndRemoved(t *testing.T) {
	w := newWorld(t)
	owner := ownerOf("ann")
	record := fmt.Sprintf(`{%q:{"signIn":"s","access":"a","refresh":"r","client":{"id":"id","style":1},`+
		`"resource":"%[2]s/mail","tokenUrl":"%[2]s/token","revokeUrl":"%[2]s/revoke"}}`, storage.Key("mail", w.url+"/mail"), w.url)
	sealed := seal.New(must(w.database.Secret(t.Context(), "accounts"))).Seal("accounts "+owner, []byte(record), time.Time{})
	equal(t, w.database.Tables("accounts", 1).Set(t.Context(), []string{storage.Key(owner)}, []byte(sealed), time.Hour), nil)

	n := w.start("")
	equal(t, must(n.mailOf("ann").Refused(t.Context(), "a", &http.Response{StatusCode: http.StatusUnauthorized}, false)), "access-r")
	equal(t, n.Disconnect(t.Context(), new(apptest.User("ann")), "mail"), nil)
	equal(t, n.connected("ann"), "")
	equal(t, w.takeHeard(), []string{"/token r", "/revoke refresh-r"})
}
