//go:build unix

package packages

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSealKeepsOnlyTheLinksThatStayInside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, dir+"/lib/code", "")
	write(t, outside+"/python", "")
	write(t, outside+"/secret", "")
	check(t, os.Symlink(dir+"/lib/code", outside+"/back"))
	kept := map[string]string{"bin": "lib/code", "python": outside + "/python", "python3": "python"}
	removed := map[string]string{"secret": outside + "/secret", "chain": "secret", "up": "..", "later": "none", "round": outside + "/back"}
	for _, links := range []map[string]string{kept, removed} {
		for name, target := range links {
			check(t, os.Symlink(target, dir+"/"+name))
		}
	}
	check(t, seal(dir, outside+"/python"))
	entries, err := os.ReadDir(dir)
	check(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, []string{"bin", "lib", "python", "python3"}) {
		t.Errorf("the install has %q", names)
	}
	for path, isWritable := range map[string]bool{dir + "/lib/code": false, outside + "/python": true} {
		if info, err := os.Stat(path); err != nil || (info.Mode()&0o222 != 0) != isWritable {
			t.Errorf("%s: writable is not %v (%v)", path, isWritable, err)
		}
	}
}

func TestCheckInterpreterTakesOnlyTheSystemsPrograms(t *testing.T) {
	for head, isTaken := range map[string]bool{
		"\x7fELF": true, "#!/bin/sh\n": true, "#!/usr/bin/env -S node --flag\r\n": true,
		"#!/home/me/secret\n": false, "#!/usr/bin/../../secret\n": false,
		"#!/usr/bin/env /home/me/secret\n": false, "#!/usr/bin/env -S ../secret\n": false,
	} {
		if err := checkInterpreter("p", head); (err == nil) != isTaken {
			t.Errorf("%q gives %v", head, err)
		}
	}
}

func TestManifestChoosesTheProgramAsNpxDoes(t *testing.T) {
	for bin, want := range map[string]string{
		`"x.js"`: "p", `{"a":"x.js"}`: "a", `{"a":"x.js","b":"./x.js"}`: "a", `{"a":"x.js","p":"y.js"}`: "p",
		`{"a":"x.js","b":"y.js"}`: "", `null`: "", ``: "",
	} {
		if got := (manifest{Name: "@s/p", Bin: json.RawMessage(bin)}).defaultProgram(); got != want {
			t.Errorf("%s gives %q, want %q", bin, got, want)
		}
	}
}

func TestCredentialsAreTakenOutOfSettings(t *testing.T) {
	env := withoutCredentials([]string{
		"API_TOKEN=own", "DATABASE_URL=pg://me:own@db", "npm_config_//r.test/:_authToken=x", "NPM_TOKEN=x", "UV_INDEX_A_PASSWORD=x",
		"UV_INDEX=https://me:x@x@r.test/simple", "PIP_CERT=/ca",
	})
	if got := strings.Join(env, " "); got != "API_TOKEN=own DATABASE_URL=pg://me:own@db UV_INDEX=https://r.test/simple PIP_CERT=/ca" {
		t.Errorf("the environment is %s", got)
	}
	npmrc := npmrcWithoutCredentials("registry=https://me:x@r.test/\n//r.test/:_authToken = x\n; x\n_auth=x\nkey=x\ncafile=/ca")
	if npmrc != "registry=https://r.test/\ncafile=/ca" {
		t.Errorf("npm's settings are %q", npmrc)
	}
	const operators = "machine bank.test login a password x\nmachine r.test\n login b password c\ndefault password x"
	netrc := netrcFor(operators, `url = "https://r.test/"`)
	if got := strings.Join(strings.Fields(netrc), " "); got != "machine r.test login b password c" {
		t.Errorf("the .netrc is %q", got)
	}
}
