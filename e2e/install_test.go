//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

var (
	npxProbe = []string{"npx", "-y", "probe", "${userDir}"}
	uvxProbe = []string{"uvx", "probe", "${userDir}"}
)

// installRig is a registry, and the files of a bridge whose server "s" comes from it.
type installRig struct {
	*packageRegistry
	config, state string
}

func newInstallRig(t *testing.T, command []string, keys ...M) installRig {
	settings := onlyServer(h.Server(command, keys...))
	settings["auth"] = M{"keys": true, "adminToken": adminToken}
	r := installRig{newPackageRegistry(t), h.Config(t, settings), t.TempDir()}
	r.publish("1.0.0", "")
	return r
}

func (r installRig) launch() usersBridge {
	b := h.Launch(r.t, r.options("--config", r.config, "--state-dir", r.state))
	return usersBridge{b, b.As(adminToken), r.config}
}

func (r installRig) serve() usersBridge {
	b := r.launch()
	b.Ready()
	return b
}

func (r installRig) command(args ...string) h.Output {
	return h.RunWith(r.t, r.options(append(args, "--config", r.config, "--state-dir", r.state)...))
}

// installs lists the folders and records of installs, whole or not.
func (r installRig) installs(pattern string) []string {
	paths, err := filepath.Glob(r.state + "/packages/*/0*" + pattern)
	h.Check(r.t, err)
	return paths
}

func (r installRig) wantNoTokenOnDisk() {
	h.Check(r.t, filepath.WalkDir(r.state+"/packages", func(path string, _ fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), packageToken) {
			return fmt.Errorf("%s has the registry's token", path)
		}
		return nil
	}))
}

func evaluate(user *h.Client, code string) *h.Reply { return user.Call("run", M{"code": code}) }

func stopBridge(t *testing.T, b usersBridge) {
	b.Signal(os.Interrupt)
	b.Wait(t)
}

func TestInstalledPackageRunsWithNoLauncherOrRegistryAndIsUpdated(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command                            []string
		parent, argument, version, rewrite string
		refusal                            string
	}{
		"npx": {
			npxProbe, "process.ppid", "process.argv.slice(2)", "require('./package.json').version",
			"fs.writeFileSync(__filename, '')", "EACCES",
		},
		"uvx": {
			uvxProbe, "os.getppid()", "sys.argv[1]", "__import__('importlib.metadata').metadata.version('probe')", "open(__file__, 'w')",
			"Permission denied",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newInstallRig(t, c.command)
			installed := r.command("install").Want(0)
			h.Contains(t, installed.Stderr, "s: installing probe")
			h.Contains(t, installed.Stdout, "s: probe@1.0.0")
			r.wantNoTokenOnDisk()
			if name == "uvx" && len(r.installs("/lib/*/site-packages/__pycache__/probe.*.pyc")) != 1 {
				t.Error("the package has no bytecode")
			}

			r.isAway.Store(true)
			b := r.serve()
			key := b.key()
			ann := b.As(key)
			evaluate(ann, c.parent).Says(strconv.Itoa(b.PID()))
			h.Contains(t, evaluate(ann, c.argument).Text(), r.state+"/users/")
			evaluate(ann, c.rewrite).Says(c.refusal)
			b.WaitLog("install: false")
			b.WaitLog("version 1.0.0 stays in use")
			b.admin.Server("s").Is("package", "probe").Is("version", "1.0.0")

			r.isAway.Store(false)
			r.publish("1.1.0", "")
			h.Contains(t, r.command("restart", "s", "--url", b.URL).Want(0).Stdout, "probe@1.1.0")
			evaluate(ann, c.version).Says("1.1.0")
			h.Eventually(t, "the old version to go", func() bool { return len(r.installs("")) == 2 })
			stopBridge(t, b)

			r.publish("1.2.0", "")
			b = r.serve()
			b.WaitLog("restarting with version 1.2.0")
			h.Eventually(t, "the new version to serve", func() bool { return evaluate(b.As(key), c.version).Text() == "1.2.0" })
			h.Lacks(t, b.Logs(), packageToken)
		})
	}
}

func TestInstalledServerKeepsDataBesideItsCodeForEachUserAcrossVersions(t *testing.T) {
	t.Parallel()
	r := newInstallRig(t, npxProbe)
	b := r.serve()
	ann, bob := b.user(), b.user()
	const read = "fs.readFileSync(__dirname + '/data/notes')"
	evaluate(ann, `fs.mkdirSync(__dirname + '/data'); fs.writeFileSync(__dirname + '/new', 'hers');
		fs.renameSync(__dirname + '/new', __dirname + '/data/notes');`+read).Says("hers")
	evaluate(bob, read).Says("ENOENT")
	r.publish("2.0.0", "")
	b.admin.Post("/servers/s/restart", nil).Want(200).Is("version", "2.0.0")
	evaluate(ann, read).Says("hers")
}

func TestInstallScriptsReachNothingOfTheBridgesOrTheOperators(t *testing.T) {
	t.Parallel()
	r := newInstallRig(t, npxProbe)
	private := []string{r.config, r.state + "/users/note", r.home + "/.npmrc"}
	h.Check(t, os.Mkdir(r.state+"/users", 0o700))
	h.Write(t, private[1], "private")
	r.publish("1.0.0", `const fs = require("fs"), paths = `+h.JSON(t, private)+`;
		const attempt = (work) => { try { return String(work()); } catch (error) { return error.code; } };
		const outcomes = paths.flatMap((path) => [attempt(() => fs.readFileSync(path)), attempt(() => fs.appendFileSync(path, "#"))]);
		fs.writeFileSync("outcomes", outcomes.join());
		fs.writeFileSync("seen", JSON.stringify(process.env) + attempt(() => fs.readFileSync(process.env.HOME + "/.npmrc")));
		fs.symlinkSync(paths[2], "node_modules");`)
	b := r.serve()
	ann := b.user()
	evaluate(ann, "fs.readFileSync(__dirname + '/outcomes')").Says("EACCES" + strings.Repeat(",EACCES", 5))
	seen := evaluate(ann, "fs.readFileSync(__dirname + '/seen') + JSON.stringify(process.env)").Text()
	h.Contains(t, seen, "registry="+r.URL)
	h.Lacks(t, seen, packageToken, adminToken)
	evaluate(ann, "fs.readFileSync('"+private[2]+"')").Says("EACCES")
	r.wantNoTokenOnDisk()
}

func TestInstallThatIsKilledLeavesNothingInTheWay(t *testing.T) {
	t.Parallel()
	r := newInstallRig(t, npxProbe)
	r.publish("1.0.0", `require("fs").renameSync("index.js", "moved"); setTimeout(() => {}, 30000);`)
	killed := r.launch()
	h.Eventually(t, "the install to be halfway", func() bool { return len(r.installs("/node_modules/probe/moved")) == 1 })
	killed.Signal(os.Kill)
	killed.Wait(t)

	r.publish("1.0.0", "")
	evaluate(r.serve().user(), "1 + 1").Says("2")
	h.Eventually(t, "the remains to go", func() bool { return len(r.installs("")) == 2 })
}

func TestInstallNamesTheCauseOfItsFailure(t *testing.T) {
	t.Parallel()
	for command, cause := range map[string]string{
		"npx -y probe@9.0.0": "No matching version found for probe@9.0.0", "uvx --from probe other": `has no program "other"`,
	} {
		failed := newInstallRig(t, strings.Fields(command)).command("install").Fails("could not install s")
		h.Contains(t, failed.Stdout, cause)
	}
}

func TestInstallLeavesASharedUnconfinedServerToItsLauncher(t *testing.T) {
	t.Parallel()
	r := newInstallRig(t, npxProbe[:3], M{"scope": "shared", "sandbox": false, "env": M{"REGISTRY_TOKEN": packageToken}})
	h.Contains(t, r.command("install").Want(0).Stdout, "nothing to install")
	b := r.serve()
	h.Contains(t, evaluate(b.user(), "__filename").Text(), "/_npx/")
	b.admin.Server("s").Omits("version")
}
