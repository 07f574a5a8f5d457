package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// startHosted runs a remote server that wants OAuth, and gives a client of its controls.
func startHosted(t *testing.T) *h.Client {
	t.Helper()
	return h.NewClient(t, awaitInLog(t, h.Spawn(t, h.Options{Args: h.Script(t, "hosted-server.mjs")}), `issuer=(.*);`))
}

func awaitInLog(t *testing.T, p *h.Process, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	h.Eventually(t, "the log to match "+pattern, func() bool { return wanted.MatchString(p.Logs()) })
	return wanted.FindStringSubmatch(p.Logs())[1]
}

// followSignIn follows a link as a browser would, and gives the address at which it ends.
func followSignIn(t *testing.T, link, account string) *url.URL {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	visit := func(address string) *url.URL {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		h.Check(t, err)
		page, err := (&http.Client{Jar: jar}).Do(request)
		h.Check(t, err)
		h.Check(t, page.Body.Close())
		return page.Request.URL
	}
	form := visit(link)
	h.Contains(t, form.String(), "/interaction/")
	return visit(form.String() + "?account=" + account)
}

func finishSignIn(t *testing.T, as *h.Client, link, account string) *h.Reply {
	t.Helper()
	fragment, err := url.ParseQuery(followSignIn(t, link, account).EscapedFragment())
	h.Check(t, err)
	return as.Post("/sign-in/finish", M{"answer": fragment.Get("mcp-sign-in")})
}

func connectAccount(t *testing.T, user *h.Client, account string) {
	t.Helper()
	finishSignIn(t, user, user.Post("/accounts/work", nil).Want(200).Str("url"), account).Want(200)
}

func hostedSettings(hosted *h.Client) M {
	return M{"auth": M{"userTokens": true, "adminToken": adminToken}, "mcpServers": M{"work": M{"url": hosted.URL + "/mcp"}}}
}

func wantOneRefreshForAll(t *testing.T, hosted *h.Client, callers ...*h.Client) {
	t.Helper()
	hosted.Get("/test/expire")
	var calls []*h.Pending
	for n := range 12 {
		calls = append(calls, callers[n%len(callers)].Go("POST", "/tools/work__whoami", nil))
	}
	for _, call := range calls {
		call.Wait().Want(200).Says("ann")
	}
	hosted.Get("/test/grants").Is("refresh_token", 1)
}

func TestEachUserConnectsTheirOwnAccount(t *testing.T) {
	t.Parallel()
	hosted, folder := startHosted(t), t.TempDir()
	b := h.Serve(t, hostedSettings(hosted), "--state-dir", folder, "--log-level", "debug")
	ann, bob := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "bob"})
	ann.Get("/accounts").Want(200).Is("accounts", []M{{"server": "work", "state": "disconnected"}})
	ann.Post("/tools/work__whoami", nil).Problem(424, "sign_in_required").Is("server", "work")

	// A call asks, and goes on by itself. Bob cannot finish with a link that she has passed on.
	call := startCall(ann, "work__whoami", nil)
	var asked map[string]struct{ Params struct{ URL string } }
	waitStatus(t, ann, call, "input_required").Decode("requests", &asked)
	for _, question := range asked {
		finishSignIn(t, bob, question.Params.URL, "bob").Problem(403, "forbidden", "somebody else")
		finishSignIn(t, ann, question.Params.URL, "ann").Want(200)
	}
	waitStatus(t, ann, call, "completed").Is("result.content.0.text", "ann")
	bob.Get("/accounts").Is("accounts.0.state", "disconnected")
	waiting := startCall(bob, "work__whoami", nil)
	link := bob.Post("/accounts/work", nil).Want(200).Str("url")
	waitStatus(t, bob, waiting, "input_required")
	_, state, _ := strings.Cut(link, "?")
	bob.Post("/sign-in/finish", M{"answer": state + "&error=access_denied&iss=" + hosted.URL}).Problem(400, "bad_request", "access_denied")
	waitStatus(t, bob, waiting, "failed").Is("error.code", "sign_in_required")
	finishSignIn(t, bob, link, "bob").Want(200)
	bob.Post("/sign-in/finish", M{"answer": state + "&code=spent"}).Want(200)
	bob.Session().RPCCall("work__whoami", nil).Says("bob")

	wantOneRefreshForAll(t, hosted, ann)
	stored, _ := filepath.Glob(filepath.Join(folder, "*.db*"))
	seen := b.Logs() + ann.Get("/accounts").Body
	for _, file := range stored {
		content, _ := os.ReadFile(file)
		seen += string(content)
	}
	h.Lacks(t, seen, hosted.Get("/test/grants").At("issued").Pluck("")...)

	bob.Do("DELETE", "/accounts/work", nil).Want(204)
	bob.Post("/tools/work__whoami", nil).Problem(424, "sign_in_required")
	hosted.Get("/test/revoke")
	ann.Post("/tools/work__whoami", nil).Problem(424, "sign_in_required")
	connectAccount(t, ann, "ann")
	ann.Call("work__whoami", nil).Says("ann")
	b.As(adminToken).Do("DELETE", "/v1/users/ann", nil).Want(200)
	mintUser(b.Client, M{"user": "ann"}).Get("/accounts").Is("accounts.0.state", "disconnected")
}

func TestAClusterSharesUsersAndRefreshesAnAccountOnce(t *testing.T) {
	t.Parallel()
	hosted := startHosted(t)
	k := startCluster(t, hostedSettings(hosted))
	token := k.a.As(adminToken).Post("/v1/tokens", M{"user": "ann"}).Want(200).Str("token")
	connectAccount(t, k.front.As(token), "ann")
	wantOneRefreshForAll(t, hosted, k.a.As(token), k.b.As(token), k.c.As(token))
	pid := k.c.As(token).Call("pid", nil).Text()
	k.b.As(adminToken).Do("DELETE", "/v1/users/ann", nil).Want(200)
	for _, node := range k.each() {
		node.As(token).Get("/tools").Problem(401, "unauthorized", "deleted")
	}
	waitForExit(t, pid)
}

func TestAllUsersShareAnAccountWithClientCredentials(t *testing.T) {
	t.Parallel()
	hosted := startHosted(t)
	settings := hostedSettings(hosted)
	settings["mcpServers"].(M)["work"].(M)["oauth"] = M{"grant": "client_credentials",
		"clientId": "robot", "clientSecret": "a-robots-secret"}
	b := h.Serve(t, settings)
	for _, user := range []string{"ann", "bob"} {
		mintUser(b.Client, M{"user": user}).Call("work__whoami", nil).Says("robot")
	}
	hosted.Get("/test/grants").Is("client_credentials", 1)
}

func TestLoginSignsTheCommandLineIn(t *testing.T) {
	t.Parallel()
	config := h.Config(t, M{"port": 0, "mcpServers": M{"work": M{"url": startHosted(t).URL + "/mcp"}}})
	h.Run(t, "call", "--config", config, "work__whoami").Fails("bridge login")
	login := h.Spawn(t, h.Options{Args: []string{"sh", "-c", `exec "$@" >&2`, "sh", h.Binary(t), "login", "work", "--config", config}})
	followSignIn(t, awaitInLog(t, login, `(http://\S+)\n`), "ann")
	login.Wait(t).Want(0)
	h.Contains(t, h.Run(t, "call", "--config", config, "work__whoami").Want(0).Stdout, "ann")
}

func TestAServerOnThePythonSDKTakesASignInAlsoAfterItHasForgottenTheBridge(t *testing.T) {
	t.Parallel()
	server := h.Spawn(t, h.Options{Args: h.Python(t, "python", h.Root("e2e", "tools", "hosted-server.py"))})
	hosted := h.NewClient(t, awaitInLog(t, server, `issuer=(.*);`))
	hosted.Get("/.well-known/oauth-authorization-server").Is("issuer", hosted.URL+"/")
	ann := mintUser(h.Serve(t, hostedSettings(hosted)).Client, M{"user": "ann"})
	for _, account := range []string{"ann", "ann-again"} {
		ann.Post("/tools/work__whoami", nil).Problem(424, "sign_in_required")
		connectAccount(t, ann, account)
		ann.Call("work__whoami", nil).Says(account)
		hosted.Get("/test/forget").Want(200)
	}
}
