package load

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcpbridge/bridge/config"

	"github.com/spf13/pflag"
)

func stateHome(t *testing.T) (common string) {
	home := t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	return filepath.Join(home, "mcp-bridge", "default")
}

func toServe(line string) *config.Settings {
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(fs)
	must(fs.Parse(strings.Fields(line)))
	s, err := ToServe(fs, fs.Args())
	must(err)
	return s
}

// served does with the state folder what `bridge serve` does, and returns it.
func served(t *testing.T, line string) string {
	t.Helper()
	s := toServe(line)
	equal(t, ClaimStateDir(s), true)
	must(RecordStateDir(s))
	return s.StateDir
}

func TestUnrelatedBridgesShareNoStateFolder(t *testing.T) {
	common, dir := stateHome(t), t.TempDir()
	const json = `{"mcpServers": {"a": {"command": "x"}}}`
	t.Chdir(dir)
	write(dir, "a.json", json)
	write(dir, "sub/a.json", json)
	write(dir, "a.toml", "[mcp_servers.a]\ncommand = 'x'")
	lines := []string{
		"--demo --auth-token A", "--demo --auth-token B --port 1", "--demo --port 2", "--demo --auth-token C --port 0",
		"--demo --auth-token D --port 0", "-- x", "-- x /data", "-- y", "--config a.json", "--config sub/a.json", "--config a.toml",
	}
	users := map[string]string{common: "earlier releases"}
	for _, line := range lines {
		folder := served(t, line)
		equal(t, users[folder], "")
		users[folder] = line
	}
	for _, line := range lines {
		equal(t, users[served(t, line)], line)
		equal(t, users[mustLoad(t, strings.Fields(line)...).StateDir], line)
	}
	t.Chdir(filepath.Join(dir, "sub"))
	equal(t, users[served(t, "-- x")], "")
	equal(t, users[served(t, "--config ../a.json")], "--config a.json")
}

func TestABridgeKeepsItsStateFolderWhenAFlagChanges(t *testing.T) {
	stateHome(t)
	installedInto := mustLoad(t, "--", "x").StateDir
	for _, flags := range []string{
		"", "--port 1", "--port 1 --auth-token A", "--port 2 --auth-token A", "--port 2 --auth-token B",
		"--port 2 --auth-token B --admin-token C", "--host 0.0.0.0 --port 3 --admin-token C --log-level debug --demo",
	} {
		equal(t, served(t, flags+" -- x"), installedInto)
		equal(t, mustLoad(t, "--", "x").StateDir, installedInto)
	}
}

func TestACommandMustSayWhichOfSeveralBridgesItMeans(t *testing.T) {
	stateHome(t)
	served(t, "--demo --port 1 --auth-token A")
	second := served(t, "--demo --port 2 --auth-token B")
	equal(t, mustLoad(t, "--demo").StateDirIsUnclear, true)
	for _, s := range []*config.Settings{mustLoad(t, "--demo", "--port", "2"), mustLoad(t, "--demo", "--auth-token", "B")} {
		equal(t, []any{s.StateDir, s.StateDirIsUnclear}, []any{second, false})
	}
}

func TestOnlyOneOfTwoNewBridgesGetsAFolderAndAFailedStartTakesNone(t *testing.T) {
	stateHome(t)
	first, second := toServe("--demo --auth-token A"), toServe("--demo --auth-token B --port 1")
	equal(t, []bool{ClaimStateDir(first), ClaimStateDir(second)}, []bool{true, false})
	equal(t, ClaimStateDir(toServe("--demo --auth-token B")), true) // and then it finds the port taken
	equal(t, served(t, "--demo --auth-token B --port 1") == first.StateDir, false)
}

func TestTheCommonFolderGoesToTheFirstBridgeThatHasUseForIt(t *testing.T) {
	const remote, withFolder, withKeys = `{"url": "http://127.0.0.1:1"}`, `{"command": "x", "cwd": "${userDir}"}`, `{"command": "x"}`
	for name, c := range map[string]struct{ file, content, uses, hasNoUse string }{
		"keys":     {"bridge.db", "keys", withKeys, remote},
		"users":    {"users/ann/a.txt", "a", withFolder, withKeys},
		"accounts": {"bridge.db-wal", fmt.Sprintf("accounts%x", sha256.Sum256([]byte("local"))), remote, withFolder},
	} {
		t.Run(name, func(t *testing.T) {
			common := stateHome(t)
			write(common, c.file, c.content)
			fileOf := func(text string) string {
				t.Setenv("BRIDGE_AUTH_KEYS", fmt.Sprint(text == withKeys))
				return write(t.TempDir(), "a.json", `{"mcpServers": {"a": `+text+`}}`)
			}
			equal(t, served(t, "--demo") == common, false)
			equal(t, served(t, "--config "+fileOf(c.hasNoUse)) == common, false)
			first := fileOf(c.uses)
			equal(t, mustLoad(t, "--config", first).StateDir, common)
			equal(t, served(t, "--config "+first), common)
			equal(t, served(t, "--port 1 --config "+first), common)
			equal(t, toServe("--config "+first).Startup, fmt.Sprintf("[%q] []", first))

			late := toServe("--config " + fileOf(c.uses))
			equal(t, late.StateDir == common, false)
			equal(t, strings.Contains(strings.Join(late.Notes, ""), "--state-dir "+common), true)
		})
	}
}
