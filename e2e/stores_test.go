package e2e

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpbridge/bridge/storage/disk/disktest"
	h "mcpbridge/e2e/harness"
)

func withUsersAndKeys(t *testing.T) M {
	auth := M{"userTokens": true, "keys": true, "adminToken": adminToken}
	return M{"auth": auth, "mcpServers": M{"f": h.Server(h.Fault(t), M{"prefix": ""})}}
}

func awaitHealth(t *testing.T, b *h.Bridge, status string) {
	t.Helper()
	h.Eventually(t, "the bridge to be "+status, func() bool { return b.Get("/health").Str("status") == status })
}

// wantAccessToEndWhenFull has fill use up a bridge's storage.
func wantAccessToEndWhenFull(t *testing.T, b *h.Bridge, fill func()) {
	t.Helper()
	admin, key := b.As(adminToken), issueKey(b, M{})
	ann, bob := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "bob"})
	waitStatus(t, ann, startCall(ann, "echo", nil, "Idempotency-Key: a"), "completed")
	fill()
	awaitHealth(t, b, "degraded")
	b.Get("/health").Want(200).Is("storage", "failing")
	h.Contains(t, admin.Get("/metrics?format=prometheus").Body, "bridge_storage_up 0")

	b.As(key).Get("/tools").Want(200)
	admin.Post(keysRoute+"/disable", M{"key": key}).Want(200)
	b.As(key).Get("/tools").Want(403)
	if reply := admin.Do("DELETE", "/v1/users/ann?data=true", nil); reply.Status >= 300 {
		t.Fatalf("the deletion gave %d %s", reply.Status, reply.Body)
	}
	ann.Get("/tools").Want(401)
	bob.Get("/tools").Want(200)
}

func TestAccessEndsOnAFullDisk(t *testing.T) {
	dir := disktest.Mount(t, 32)
	b := h.Serve(t, withUsersAndKeys(t), "--state-dir", dir)
	var release func()
	wantAccessToEndWhenFull(t, b, func() { release = disktest.Fill(t, dir) })
	b.WaitLog("calls.db")
	b.WaitLog("bridge.db")
	release()
	awaitHealth(t, b, "healthy")
	h.Eventually(t, "both recoveries in the log", func() bool { return strings.Count(b.Logs(), "a database has recovered") == 2 })
	wantEqual(t, "failures in the log", strings.Count(b.Logs(), "a database is failing"), 2)
}

func TestAccessEndsOnAFullRedis(t *testing.T) {
	t.Parallel()
	redis := startClusterRedis(t)
	b := h.Serve(t, withUsersAndKeys(t), "--redis", redis.url())
	host, port, _ := net.SplitHostPort(redis.address)
	limit := func(bytes string) {
		h.Exec(t, []string{h.Program(t, "redis-cli"), "-h", host, "-p", port,
			"config", "set", "maxmemory-policy", "volatile-lru", "maxmemory", bytes}).Want(0)
	}
	wantAccessToEndWhenFull(t, b, func() { limit("1") })
	b.WaitLog("Redis is full")
	limit("0")
	awaitHealth(t, b, "healthy")
}

func TestADamagedDatabaseShowsInHealthAndInTheLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	b := h.Start(t, "--demo", "--state-dir", dir)
	for _, name := range []string{"calls.db", "calls.db-wal"} {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		h.Check(t, err)
		_, err = file.Write(bytes.Repeat([]byte{0xff}, 1<<20))
		h.Check(t, err)
		h.Check(t, file.Close())
	}
	b.Get("/calls", "X-Connection-Id: tab") // an idle bridge reads the whole file only every ten minutes
	awaitHealth(t, b, "degraded")
	b.WaitLog("it is damaged")
}

func TestBridgesWithoutAFileOfTheirOwnShareNothing(t *testing.T) {
	t.Parallel()
	needUnix(t)
	keysOn := []string{"BRIDGE_AUTH_KEYS=true"}
	start := func(token string, more ...string) *h.Bridge {
		return h.Launch(t, h.Options{Args: append([]string{"--demo", "--auth-token", token}, more...), Env: keysOn}).Ready()
	}
	keys := func(args ...string) h.Output {
		return h.RunWith(t, h.Options{Args: append([]string{"keys", "create", "--name", "k"}, args...), Env: keysOn})
	}
	first := start(userToken)
	key := strings.TrimSpace(keys("--demo").Want(0).Stdout)
	first.As(key).Get("/tools").Want(200)
	call := startCall(first.As(userToken), "greet", M{"name": "ann"})

	second := start(adminToken)
	second.As(adminToken).Get(call).Want(404)
	second.As(key).Get("/tools").Want(403)
	keys("--demo").Fails("whose keys")
	keys().Fails("whose keys")

	first.Signal(syscall.SIGTERM)
	first.Wait(t)
	again := start(userToken, "--call-timeout", "1m")
	again.As(userToken).Get(call).Want(200)
	again.As(key).Get("/tools").Want(200)
}
