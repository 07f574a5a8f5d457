package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	h "mcpbridge/e2e/harness"
)

func keyedSettings(t *testing.T) M {
	t.Helper()
	keyed := h.Server(h.Fault(t), M{
		"env":     M{"PAT": "${secret:pat}", "TEAM": "${secret:team}"},
		"secrets": M{"pat": M{"title": "Token"}, "team": M{"optional": true, "sensitive": false}},
	})
	return M{"auth": M{"userTokens": true, "adminToken": adminToken}, "mcpServers": M{"k": keyed}}
}

func putSecrets(user *h.Client, secrets M) *h.Reply {
	return user.Do("PUT", "/accounts/k", M{"secrets": secrets})
}

func TestACallAsksForTheUsersKeyAndNothingKeepsItReadable(t *testing.T) {
	t.Parallel()
	const key = "ghp_a-key-of-anns"
	settings, folder := keyedSettings(t), t.TempDir()
	settings["audit"] = M{"path": filepath.Join(folder, "audit.jsonl")}
	b := h.Serve(t, settings, "--state-dir", folder, "--log-level", "debug")
	ann, bob := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "bob"})
	h.Contains(t, strings.Join(ann.Tools(), " "), "k__env")
	ann.Get("/accounts").Is("accounts.0.state", "disconnected").Is("accounts.0.secrets.0.title", "Token").Is("accounts.0.secrets.0.set",
		false)
	ann.Post("/tools/k__env", nil).Problem(424, "sign_in_required", "/sign-in/keys?server=k")

	call := startCall(ann, "k__env", nil)
	h.Contains(t, waitStatus(t, ann, call, "input_required").Body, `"mode":"url"`, "/sign-in/keys?server=k")
	putSecrets(ann, M{"pta": key}).Problem(400, "bad_request", "pat")
	seen := putSecrets(ann, M{"pat": " " + key + "\n", "team": "red"}).Want(200).Is("state", "connected").Raw
	result := waitStatus(t, ann, call, "completed")
	h.Contains(t, result.Str("result.content.0.text"), "PAT=", "TEAM=red")
	bob.Post("/tools/k__env", nil).Problem(424, "sign_in_required")

	ann.Call("k__stderr", M{"text": key + "\n", "bytes": len(key) + 1})
	admin := b.As(adminToken)
	h.Eventually(t, "the line of stderr", func() bool { return strings.Contains(admin.Get("/servers/k/logs").Body, "end of the flood") })
	seen += result.Body + ann.Get("/accounts").Body + admin.Get("/servers/k/logs").Body + admin.Get("/v1/users/ann").Body + b.Logs()
	stored, _ := filepath.Glob(filepath.Join(folder, "*.*"))
	for _, file := range stored {
		content, _ := os.ReadFile(file)
		seen += string(content)
	}
	h.Lacks(t, seen, key)
}

func TestAChangedOrRemovedKeyTakesEffectOnEveryNode(t *testing.T) {
	t.Parallel()
	k := startCluster(t, keyedSettings(t))
	token := k.a.As(adminToken).Post("/v1/tokens", M{"user": "ann"}).Want(200).Str("token")
	for i, node := range k.each() {
		key := "key" + strings.Repeat("x", i+1) // too short to be masked
		putSecrets(node.As(token), M{"pat": key}).Want(200)
		for _, other := range k.each() {
			environment := other.As(token).Call("k__env", nil).Text() + "\n"
			h.Contains(t, environment, "PAT="+key+"\n")
			h.Lacks(t, environment, "TEAM=")
		}
	}
	pid := k.a.As(token).Call("k__pid", nil).Text()
	k.b.As(token).Do("DELETE", "/accounts/k", nil).Want(204)
	waitForExit(t, pid)
	for _, node := range k.each() {
		node.As(token).Post("/tools/k__env", nil).Problem(424, "sign_in_required")
	}
}

func TestARemoteServerThatRefusesAUsersKeyHasThemAskedForAnother(t *testing.T) {
	t.Parallel()
	target, err := url.Parse(h.Start(t, "--demo").URL)
	h.Check(t, err)
	var valid atomic.Value
	valid.Store("Bearer first")
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	settings := keyedSettings(t)
	settings["mcpServers"] = M{"k": M{"url": remote.URL + "/mcp", "headers": M{"Authorization": "Bearer ${secret:pat}"}}}
	ann := mintUser(h.Serve(t, settings).Client, M{"user": "ann"})
	putSecrets(ann, M{"pat": "a\r\nX: b"}).Problem(400, "bad_request", "control character")
	putSecrets(ann, M{"pat": "first"}).Want(200)
	ann.Call("k__echo", M{"message": "one"}).Says("one")

	valid.Store("Bearer second")
	call := startCall(ann, "k__echo", M{"message": "two"})
	h.Contains(t, waitStatus(t, ann, call, "input_required").Body, "has refused your key")
	putSecrets(ann, M{"pat": "second"}).Want(200)
	waitStatus(t, ann, call, "completed").Is("result.content.0.text", "two")
}

func TestLoginTakesKeysForTheCommandLine(t *testing.T) {
	t.Parallel()
	config := h.Config(t, M{"port": 0, "mcpServers": keyedSettings(t)["mcpServers"]})
	h.Run(t, "call", "--config", config, "k__env").Fails("bridge login")
	h.RunWith(t, h.Options{Args: []string{"login", "k", "--config", config}, Stdin: "short\nred\n"}).Want(0)
	h.Contains(t, h.Run(t, "call", "--config", config, "k__env").Want(0).Stdout, "PAT=short", "TEAM=red")
}
