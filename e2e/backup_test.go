package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestABackupOfARunningBridgeServesFromAnotherFolder(t *testing.T) {
	t.Parallel()
	settingsIn := func(dir string) string {
		return h.Config(t, M{
			"auth": M{"userTokens": true, "keys": true, "adminToken": adminToken}, "stateDir": dir,
			"audit": M{"path": filepath.Join(dir, "audit")},
			"mcpServers": M{
				"memory": h.Server(h.NPM(t, "mcp-server-memory"), M{"env": M{"MEMORY_FILE_PATH": "${serverDir}/graph.jsonl"}}),
				"k":      h.Server(h.Fault(t), M{"env": M{"PAT": "${secret:pat}", "DIR": "${userDir}"}}),
			},
		})
	}
	first, second, file := settingsIn(t.TempDir()), settingsIn(t.TempDir()), filepath.Join(t.TempDir(), "state.tar.gz")
	b := h.Start(t, "--config", first)
	token, key := b.As(adminToken).Post("/v1/tokens", M{"user": "ann"}).Want(200).Str("token"), issueKey(b, M{})
	ann := b.As(token)
	putSecrets(ann, M{"pat": "short"}).Want(200)
	link := strings.TrimPrefix(ann.Do("PUT", "/files/a.txt", "hers").Want(201).Str("url"), b.URL)
	ann.Call("memory__create_entities", M{"entities": []M{{"name": "Ada", "entityType": "person", "observations": []string{}}}})
	pid := ann.Call("k__pid", nil, "Idempotency-Key: once").Text()
	running := startCall(ann, "k__work", M{"until": string(newLatch(t)), "steps": 1})
	h.Eventually(t, "the call to run", func() bool { return ann.Get(running).At("progress").Raw != "null" })

	h.Run(t, "backup", file, "--config", first).Want(0)
	h.Run(t, "backup", "-", "--config", first).Fails("name the backup's file")
	h.Contains(t, h.Run(t, "restore", file, "--state-dir", t.TempDir()).Want(0).Stderr, "--config")
	h.Run(t, "restore", file, "--config", first).Fails("already")
	h.Run(t, "restore", first, "--config", second).Fails("not made by")
	h.Run(t, "restore", file, "--config", second).Want(0)
	ann.Do("DELETE", running, nil).Want(200)

	restored := h.Start(t, "--config", second)
	ann = restored.As(token)
	restored.As(key).Get("/v1/me").Want(200)
	wantEqual(t, "her file", restored.Get(link).Want(200).Body, "hers")
	h.Contains(t, ann.Call("memory__read_graph", nil).Body, "Ada")
	h.Contains(t, ann.Call("k__env", nil).Text(), "PAT=short")
	ann.Call("k__pid", nil, "Idempotency-Key: once").Says(pid)
	waitStatus(t, ann, running, "failed")
	h.Run(t, "audit", "verify", "--config", second).Want(0)
	h.Contains(t, h.Run(t, "audit", "tail", "--config", second).Want(0).Stdout, "memory__create_entities")
}
