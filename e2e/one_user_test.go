package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestAnOperatorFindsOutWhyOneUsersCallFailed(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "audit.jsonl")
	b := h.Serve(t, M{
		"auth": M{"userTokens": true, "adminToken": adminToken}, "audit": M{"path": ledger},
		"mcpServers": M{"f": h.Server(h.Fault(t), M{"env": M{"DIR": "${userDir}"}})},
	}, "--admin-listen", "127.0.0.1:0")
	admin, ann, bob := b.As(adminToken), mintUser(b.Client, M{"user": "ann", "org": "acme"}), mintUser(b.Client, M{"user": "bob"})
	ann.Do("PUT", "/files/a.txt", "12345").Want(201)
	ann.Call("f__stderr", M{"text": "ann's line\n", "bytes": 11})
	bob.Call("f__stderr", M{"text": "bob's line\n", "bytes": 11})
	started := ann.Post("/tools/f__rpc_error", M{"code": -32603}, respondAsync).Want(202)
	id, call := started.Header.Get("X-Request-Id"), started.Header.Get("Location")
	waitStatus(t, ann, call, "failed").Is("error.request_id", id)
	admin.Get(call).Want(200).Is("error.request_id", id)
	bob.Get(call).Want(404)

	details := admin.Get("/v1/users/ann?org=acme").Want(200).Is("processes.0.server", "f").Is("disk.files", 5).
		Is("calls.failed", 1).Is("failures.0.request_id", id).Is("failures.0.tool", "f__rpc_error")
	wantEqual(t, "her process has memory", details.Int("processes.0.memory") > 0, true)
	bob.Get("/v1/users/bob").Want(403)
	h.Contains(t, b.Logs(), "request_id="+id)

	lines := h.Run(t, "audit", "tail", ledger, "--user", "ann").Want(0).Stdout
	h.Contains(t, lines, `"request_id":"`+id+`"`)
	h.Lacks(t, lines, "user:bob")
	h.Eventually(t, "both users' stderr", func() bool { return strings.Count(admin.Get("/servers/f/logs").Body, "'s line") >= 2 })
	lines = h.Run(t, "logs", "f", "--user", "ann", "--url", b.URL, "--admin-token", adminToken).Want(0).Stdout
	h.Contains(t, lines, "ann's line")
	h.Lacks(t, lines, "bob's line")

	holders := h.NewClient(t, adminListenerURL(t, b)).As(adminToken).Get("/api/v1/users").Want(200)
	holders.At("users").Find("principal", "user:ann").Is("org", "acme").Is("servers", []string{"f"})
}
