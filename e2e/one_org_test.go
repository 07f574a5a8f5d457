package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestLogsAndLedgerNarrowToAnOrganisationWithoutAUser(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "audit.jsonl")
	b := h.Serve(t, M{
		"auth": M{"userTokens": true, "adminToken": adminToken}, "audit": M{"path": ledger},
		"mcpServers": M{"f": h.Server(h.Fault(t), M{})},
	})
	for _, org := range []string{"acme", "globex"} {
		line := org + "'s line\n"
		mintUser(b.Client, M{"user": "ann", "org": org}).Call("f__stderr", M{"text": line, "bytes": len(line)})
	}
	h.Eventually(t, "both users' stderr",
		func() bool { return strings.Count(b.As(adminToken).Get("/servers/f/logs").Body, "'s line") >= 2 })

	for _, command := range [][]string{{"audit", "tail", ledger}, {"logs", "f", "--url", b.URL, "--admin-token", adminToken}} {
		lines := h.Run(t, append(command, "--org", "acme")...).Want(0).Stdout
		h.Contains(t, lines, "acme")
		h.Lacks(t, lines, "globex")
	}
}
