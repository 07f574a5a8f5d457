//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

// startNodes starts bridges on one Redis, with user tokens and one folder for users.
func startNodes(t *testing.T, count int, servers M) (*clusterRedis, []*h.Bridge) {
	t.Helper()
	redis := startClusterRedis(t)
	config := h.Config(t, M{
		"auth": M{"token": userToken, "adminToken": adminToken, "userTokens": true}, "usersDir": t.TempDir(), "mcpServers": servers,
	})
	var nodes []*h.Bridge
	for range count {
		nodes = append(nodes, h.Start(t, "--config", config, "--redis", redis.url(), "--state-dir", t.TempDir()))
	}
	return redis, nodes
}

// userAt returns one user's client of each node.
func userAt(nodes []*h.Bridge, user string) (clients []*h.Client) {
	token := nodes[0].As(adminToken).Post("/v1/tokens", M{"user": user}).Want(200).Str("token")
	for _, node := range nodes {
		clients = append(clients, node.As(token))
	}
	return clients
}

func TestClusterKeepsEveryWriteOfAUser(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]os.Signal{"steady": nil, "drained": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			memory := h.Server(h.NPM(t, "mcp-server-memory"), M{"prefix": "", "env": M{"MEMORY_FILE_PATH": "${userDir}/graph.jsonl"}})
			_, nodes := startNodes(t, 2, M{"memory": memory})
			ann := userAt(nodes, "ann")
			ann[0].Call("read_graph", nil) // which makes the first node the owner
			var pending []*h.Pending
			settle := func() {
				for _, write := range pending {
					write.Wait().Want(200)
				}
				pending = nil
			}
			for n := range 60 {
				if n == 30 && signal == syscall.SIGTERM {
					nodes[0].Signal(signal)
				}
				if n == 30 && signal == syscall.SIGKILL {
					settle() // a call that is in flight on a killed node fails
					nodes[0].Signal(signal)
					nodes[0].Wait(t)
					// So does one that is written to a kept connection before the other node has read that it is closed.
					h.Eventually(t, "the other node to notice", func() bool { return ann[1].Post("/tools/read_graph", M{}).Status == 200 })
				}
				if n == 30 && signal != nil {
					ann = ann[1:]
				}
				entity := M{"name": fmt.Sprint("e", n), "entityType": "t", "observations": []string{}}
				pending = append(pending, ann[n%len(ann)].Go("POST", "/tools/create_entities", M{"entities": []M{entity}}))
				if n%6 == 2 {
					settle()
				}
			}
			settle()
			for _, node := range ann {
				wantEqual(t, "entities", len(node.Call("read_graph", nil).At("structuredContent.entities").List()), 60)
			}
		})
	}
}

func TestClusterServesAUserFromOneProcessOnEveryRoute(t *testing.T) {
	t.Parallel()
	redis, nodes := startNodes(t, 3, M{"f": h.Server(h.Fault(t), M{"prefix": ""})})
	ann := userAt(nodes, "ann")
	pid := ann[0].Call("pid", nil).Text()
	stream := ann[1].Events("notices")
	for _, node := range ann {
		node.Call("pid", nil, "X-Connection-Id: tab").Says(pid)
		node.RPCCall("pid", nil).Says(pid)
		node.Session().RPCCall("pid", nil).Says(pid)
		h.Contains(t, node.Post("/functions/pid", nil).Want(200).Body, pid)
	}
	owner, _, _ := strings.Cut(ann[0].Session().ID, ".")
	h.Contains(t, ann[1].Stream("GET", "/sse", nil).Next().Raw, "sessionId="+owner)
	wantDistinctPIDs(t, pid, userAt(nodes, "bob")[1].Call("pid", nil).Text())

	nodes[2].As(adminToken).Post("/servers/f/restart", nil).Want(200)
	h.Contains(t, stream.Until("data.state", "idle").Is("type", "server_status").Str("data.last_exit"), "your process was ended")

	// Only the first node has seen this caller when Redis fails.
	shared := nodes[0].As(userToken).Call("pid", nil).Text()
	redis.Signal(syscall.SIGKILL)
	redis.Wait(t)
	for _, node := range nodes {
		node.As(userToken).Call("pid", nil).Says(shared)
	}
}

func TestClusterReadsForAUserOnlyOnTheirNode(t *testing.T) {
	t.Parallel()
	_, nodes := startNodes(t, 3, M{"f": h.Server(h.Fault(t)), "l": libraryServer(t, "l", nil)})
	ann := userAt(nodes, "ann")
	link := M{"result": M{"content": []M{{"type": "resource_link", "name": "Book", "uri": "lib://l/0"}}}}
	media := waitStatus(t, ann[0], startCall(ann[0], "f__raw", link), "completed").Str("media.0.url")
	nodes[0].Signal(syscall.SIGTERM)
	nodes[0].Wait(t).Want(0)
	ann[1].Call("f__pid", nil)

	wantEqual(t, "the linked resource", nodes[2].Get(media).Want(200).Body, "l lib://l/0")
	restRead(ann[2], "lib://l/0").Want(200)
	prompt := ann[2].Get("/prompts").Want(200).Str("prompts.0.name")
	ann[2].Post("/prompts/"+prompt, M{}).Want(200)
	ann[2].Server("l").Is("state", "ready")
	nodes[1].As(adminToken).Server("l").Is("state", "ready")
	nodes[2].As(adminToken).Server("l").Is("state", "idle")
}

func TestClusterMovesAUserOnlyWhenTheirCallsHaveFinished(t *testing.T) {
	t.Parallel()
	_, nodes := startNodes(t, 2, M{"f": h.Server(h.Fault(t), M{"prefix": ""})})
	ann, gate := userAt(nodes, "ann"), newLatch(t)
	t.Cleanup(func() { gate.open(t) })
	old := ann[0].Call("pid", nil).Text()
	held := ann[1].Go("POST", "/tools/work", gate.args("kept"))
	waitCount(t, ann[0], "", "running", 1)
	beginDrain(t, nodes[0])
	next := []*h.Pending{ann[0].Go("POST", "/tools/pid", nil), ann[1].Go("POST", "/tools/pid", nil)}
	for _, node := range ann {
		node.Get("/tools").Want(200)
		node.RPC("tools/list", nil).Has("result.tools")
	}
	gate.open(t)
	held.Wait().Want(200).Says("kept")
	moved := next[0].Wait().Want(200).Text()
	wantGone(t, old)
	next[1].Wait().Want(200).Says(moved)
	nodes[0].Wait(t).Want(0)
	ann[1].Call("pid", nil).Says(moved)
}

func TestClusterEndsTheSessionsAndProcessesThatAStalledNodeKept(t *testing.T) {
	t.Parallel()
	_, nodes := startNodes(t, 2, M{"f": h.Server(h.Fault(t), M{"prefix": ""})})
	ann := userAt(nodes, "ann")
	session := ann[0].Session()
	old := session.RPCCall("pid", nil).Text()
	ann[1].Call("pid", nil).Says(old)
	t.Cleanup(func() { nodes[0].Signal(syscall.SIGCONT) })
	nodes[0].Signal(syscall.SIGSTOP)
	h.Within(t, 20*time.Second, "the user to move", func() bool {
		reply := ann[1].Post("/tools/pid", nil)
		return reply.Status == 200 && reply.Text() != old
	})
	moved := ann[1].Call("pid", nil).Text()
	nodes[0].Signal(syscall.SIGCONT)
	h.Eventually(t, "the node to take tokens again", func() bool { return ann[0].Get("/v1/me").Status == 200 })
	sessionVia(ann[0], session).Post("/mcp", h.ToolCall(1, "pid", nil)).Want(404)
	ann[0].Session().RPCCall("pid", nil).Says(moved)
	waitForExit(t, old)
}

func TestClusterDeletesAUsersFolderAfterTheirProcessHasExited(t *testing.T) {
	t.Parallel()
	// The shell makes the folder again a while after the server has ended.
	const script = `trap '' TERM; echo $$ > "$FOLDER/shell"; "$0"; sleep 0.7; mkdir -p "$FOLDER"`
	server := h.Server([]string{"sh", "-c", script, h.FaultServer(t)}, M{"prefix": "", "env": M{"FOLDER": "${userDir}"}})
	_, nodes := startNodes(t, 2, M{"f": server})
	ann := userAt(nodes, "ann")
	ann[0].Call("pid", nil)
	shell := ann[1].Get("/files/shell").Want(200).Body
	folder := filepath.Dir(ann[1].Get("/files").At("files").Find("name", "shell").Str("path"))
	nodes[1].As(adminToken).Do("DELETE", "/v1/users/ann?data=true", nil).Want(200)
	wantGone(t, strings.TrimSpace(shell))
	if _, err := os.Stat(folder); !os.IsNotExist(err) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestClusterRestartsAServerAndReadsItsLogOnEveryNode(t *testing.T) {
	t.Parallel()
	_, nodes := startNodes(t, 2, M{"f": h.Server(h.Fault(t), M{"prefix": "", "scope": "shared"})})
	a, b, admin := nodes[0].As(userToken), nodes[1].As(userToken), nodes[0].As(adminToken)
	command := func(args ...string) h.Output {
		return h.Run(t, append(args, "--url", nodes[0].URL, "--admin-token", adminToken)...)
	}
	first, _, _ := strings.Cut(a.Session().ID, ".")
	second, _, _ := strings.Cut(b.Session().ID, ".")
	before := []string{a.Call("pid", nil).Text(), b.Call("pid", nil).Text()}
	h.Contains(t, command("restart", "f").Want(0).Stdout, "Restarted f on 2 nodes: ready")
	wantDistinctPIDs(t, append(before, a.Call("pid", nil).Text(), b.Call("pid", nil).Text())...)

	followed := admin.Stream("GET", "/servers/f/logs?follow=true", nil)
	b.Call("stderr", M{"text": "early", "bytes": 5})
	followed.Until("data.text", "early").Is("data.node", second)
	a.Call("stderr", M{"text": "later", "bytes": 5})
	followed.Until("data.text", "later").Is("data.node", first)
	_, afterEarly, _ := strings.Cut(command("logs", "f").Want(0).Stdout, "Z "+second+" stderr early\n")
	h.Contains(t, afterEarly, "Z "+first+" stderr later\n")

	nodes[1].Signal(syscall.SIGKILL)
	followed.Type("unreachable").Is("data.node", second)
	admin.Get("/servers/f/logs").Want(200).Is("unreachable.0.node", second).Is("lines.0.node", first)
	admin.Post("/servers/f/restart", nil).Problem(503, "server_unavailable", "1 of 2 nodes", second)
}

// beginDrain returns once a node refuses calls of its own.
func beginDrain(t *testing.T, node *h.Bridge) {
	t.Helper()
	node.Signal(syscall.SIGTERM)
	h.Eventually(t, "the drain to begin", func() bool { return node.Get("/health").Status == 503 })
}

// wantGone fails unless a process has exited already.
func wantGone(t *testing.T, pid string) {
	t.Helper()
	number, err := strconv.Atoi(pid)
	h.Check(t, err)
	if h.Alive(number) {
		t.Errorf("process %d still runs", number)
	}
}

func TestTheShippedNginxSettingsTakeAnUploadOverMaxBody(t *testing.T) {
	t.Parallel()
	k := startCluster(t, M{"usersDir": t.TempDir()})
	k.front.Do("PUT", "/files/large.bin", strings.Repeat("x", 20<<20)).Want(201).Is("size", 20<<20)
}

// A node that resets the connection would give a 502, and nginx would count it as down.
func TestTheShippedNginxSettingsPassOnTheRefusalOfAnUpload(t *testing.T) {
	t.Parallel()
	k := startCluster(t, M{"usersDir": t.TempDir()})
	body := strings.Repeat("x", 20<<20)
	for range 10 {
		k.front.As("").Do("PUT", "/files/large.bin", body).Want(401)
	}
	k.front.Get("/tools").Want(200)
}
