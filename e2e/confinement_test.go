package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	h "mcpbridge/e2e/harness"
)

// host is a bridge under default settings, in the home of an operator who has a secret.
type host struct {
	*h.Client
	process *h.Process
	home    string
}

// startHost runs the bridge behind a prefix, such as one that changes its user. prepare may fill the home first.
func startHost(t *testing.T, servers M, prefix []string, prepare func(home string) (env []string)) host {
	t.Helper()
	needLandlock(t, 1)
	home, err := os.MkdirTemp("", "operator")
	h.Check(t, err)
	t.Cleanup(func() { h.Check(t, os.RemoveAll(home)) })
	h.Check(t, os.MkdirAll(filepath.Join(home, "app", "notes"), 0o700))
	h.Write(t, filepath.Join(home, "diary.txt"), "marker-of-operator")
	h.Write(t, filepath.Join(home, "app", "bridge.yaml"), M{
		"auth": M{"userTokens": true, "adminToken": adminToken}, "mcpServers": servers,
		"roles": M{"marker-of-settings": M{"allow": []string{"*"}}},
	})
	h.Exec(t, []string{"cp", h.Binary(t), filepath.Join(home, "bridge")}).Want(0)
	env := append(prepare(home), "HOME="+home, "XDG_STATE_HOME=", "SECRET=marker-of-environment")
	command := append(prefix, filepath.Join(home, "bridge"), "serve", "--port", "0", "--config", "bridge.yaml")
	process := h.Spawn(t, h.Options{Args: command, Dir: filepath.Join(home, "app"), Env: env})
	return host{h.NewClient(t, awaitInLog(t, process, `MCP Bridge is at (\S+)\n`)), process, home}
}

// tenant is a user who has uploaded a marker.
type tenant struct {
	*h.Client
	name, upload string
}

func (b host) tenant(name string) tenant {
	client := mintUser(b.Client, M{"user": name, "roles": []string{"marker-of-settings"}})
	return tenant{client, name, client.Do("PUT", "/files/note.txt", "marker-of-"+name).Want(201).Str("path")}
}

// reader reads a file through a tool, and returns the whole reply.
type reader func(c *h.Client, path string) string

func readerOf(tool string, arguments func(path string) M) reader {
	return func(c *h.Client, path string) string { return c.Post("/tools/"+tool, arguments(path)).Body }
}

// wantApart checks that each user reads their own marker, and none of the other's, the bridge's or the operator's.
func (b host) wantApart(t *testing.T, read reader, ann, bob tenant) {
	t.Helper()
	state := filepath.Dir(filepath.Dir(filepath.Dir(ann.upload)))
	public := func(path, content string) string {
		h.Check(t, os.WriteFile(path, []byte(content), 0o644))
		return path
	}
	closed := []string{
		filepath.Join(b.home, "diary.txt"), filepath.Join(b.home, "app", "bridge.yaml"), fmt.Sprintf("/proc/%d/environ", b.process.PID()),
		public(filepath.Join(state, "marker.txt"), "marker-of-state"),
	}
	for _, pair := range [][2]tenant{{ann, bob}, {bob, ann}} {
		user, other := pair[0].In(t), pair[1]
		h.Contains(t, read(user, pair[0].upload), "marker-of-"+pair[0].name)
		homes, _ := filepath.Glob(filepath.Join(state, "users", ".servers", "user-"+other.name+"-*"))
		for _, folder := range homes {
			h.Lacks(t, read(user, public(filepath.Join(folder, "marker.txt"), "marker-of-home")), "marker-of-")
		}
		for _, path := range append(closed, other.upload) {
			h.Lacks(t, read(user, path), "marker-of-")
		}
	}
}

func TestUsersAreKeptApartWithNoSetting(t *testing.T) {
	t.Parallel()
	probe := h.Python(t, "python", h.Root("e2e", "tools", "sandbox-probe.py"))
	b := startHost(t, M{
		"files": h.Server(h.NPM(t, "mcp-server-filesystem", "${userDir}", ".", "/")),
		"own":   h.Server(probe), "common": h.Server(probe, M{"scope": "shared"}), "open": h.Server(probe, M{"sandbox": false}),
	}, nil, func(string) []string { return nil })
	ann, bob := b.tenant("ann"), b.tenant("bob")
	run := func(c *h.Client, server, code string) string {
		return c.Post("/tools/"+server+"__run", M{"code": code}).Body
	}
	readWith := func(server string) reader {
		return func(c *h.Client, path string) string {
			return run(c, server, fmt.Sprintf("out = open(%q).read()", path))
		}
	}

	b.wantApart(t, readWith("own"), ann, bob)
	b.wantApart(t, readerOf("files__read_text_file", func(path string) M { return M{"path": path} }), ann, bob)
	h.Lacks(t, readWith("common")(ann.Client, ann.upload), "marker-of-")
	h.Contains(t, readWith("open")(ann.Client, bob.upload), "marker-of-bob")
	ann.Call("files__write_file", M{"path": filepath.Join(b.home, "app", "notes", "a.txt"), "content": "for all"})

	const ordinary = `import multiprocessing, socket, subprocess, tempfile
multiprocessing.Lock(); tempfile.mkstemp(); socket.create_server(("127.0.0.1", 0)); subprocess.run(["ls", "/usr"], check=True)
out = "it works"`
	h.Contains(t, run(ann.Client, "own", ordinary), "it works")

	const keep, recall = `import os; open(os.path.expanduser("~/kept"), "w").write("hers")`, `out = open("kept").read()`
	run(ann.Client, "own", keep)
	b.As(adminToken).Post("/servers/own/restart", nil).Want(200)
	h.Contains(t, run(ann.Client, "own", recall), "hers")
	h.Lacks(t, run(bob.Client, "own", recall), "hers")
	h.Lacks(t, ann.Get("/files").Body, "kept")
	b.As(adminToken).Do("DELETE", "/v1/users/ann?data=true", nil)
	h.Lacks(t, run(b.tenant("ann").Client, "own", recall), "hers")

	awaitInLog(t, b.process, `(own reaches \$\{serverDir\} \$\{userDir\}, the network)`)
	awaitInLog(t, b.process, `(open reaches all that the bridge does)`)
}

func TestCheckShowsWhatAServerReachesAndHowToOptOut(t *testing.T) {
	t.Parallel()
	needLandlock(t, 1)
	folder := t.TempDir()
	config := h.Config(t, M{"auth": M{"keys": true}, "mcpServers": M{
		"files": h.Server(h.Fault(t, folder)), "boxed": h.Server([]string{"docker", "run", "-i", "image"}),
	}})
	checked := h.Run(t, "check", "--config", config).Fails("boxed")
	h.Contains(t, checked.Stdout, "reaches  ${serverDir} ${userDir} "+folder, "docker cannot work confined", "sandbox: false")
	h.Run(t, "check", "--json", "--config", config).JSON().Is("servers.files.confined.write.2", folder)
}
