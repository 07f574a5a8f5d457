package packages

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// npmDefaults come before the operator's settings. By its own, npm takes 70 s to report a registry that is away.
	npmDefaults = "fetch-retry-mintimeout=250\nfetch-retry-maxtimeout=1000\n"
	// dataScriptName is where dataScript lies in an install, and dataVariable names the folder that it leads to.
	dataScriptName, dataVariable = "package-data.cjs", "MCP_BRIDGE_PACKAGE_DATA"
	// browserVariable keeps the browser that Puppeteer's install script fetches in the install, and not in the installer's home.
	browserVariable = "PUPPETEER_CACHE_DIR"
)

var (
	//go:embed package-data.cjs
	dataScript string

	npmrcVariable = regexp.MustCompile(`\$\{(\w+)\??\}`)
	npmrcPath     = regexp.MustCompile(`(?im)^[^#;=]*(?:cafile|certfile|keyfile|nodedir)\s*=\s*"?(/[^"\r\n]*[^"\s])`)
)

// installWithNpm fetches with the registry's credentials and runs no script, and then runs the scripts without the credentials.
func (j *job) installWithNpm(ctx context.Context, current *record) (*record, error) {
	node, cli, err := j.findNpm(ctx)
	if err != nil {
		return nil, err
	}
	npmrc := j.readNpmrc(node)
	for _, match := range npmrcPath.FindAllStringSubmatch(npmrc+strings.Join(j.env, "\n"), -1) {
		j.needs = append(j.needs, match[1])
	}
	err = errors.Join(
		j.writeScratch(".npmrc", npmrc), writeBelow(j.dir, "package.json", "{}"), writeBelow(j.dir, dataScriptName, dataScript),
	)
	if err != nil {
		return nil, err
	}
	env := withPathFirst(j.installerEnv(), filepath.Dir(node))
	fetch := func(flag string) (npmLock, error) {
		args := slices.Concat([]string{"install", "--ignore-scripts", flag}, j.Line.options, j.Line.specs)
		if err := j.run(ctx, "npm install", env, j.npmCommand(node, cli, args...)...); err != nil {
			return npmLock{}, err
		}
		return readNpmLock(j.dir)
	}
	if current != nil {
		if lock, err := fetch("--package-lock-only"); err != nil || lock.digest(node) == current.Resolved {
			return nil, err
		}
	}
	lock, err := fetch("--package-lock-only=false")
	if err != nil {
		return nil, err
	}
	built := &record{Resolved: lock.digest(node), Runtime: node, RuntimeStamp: stampOf(node), Path: dirMark + "/node_modules/.bin"}
	if exists(filepath.Join(j.dir, "node_modules", "puppeteer")) && lookUp(j.env, browserVariable) == "" {
		built.Env = []string{browserVariable + "=" + dirMark + "/browser"}
		env = append(env, browserVariable+"="+filepath.Join(j.dir, "browser"))
	}
	if lock.hasScripts() {
		err = j.runScripts(ctx, npmrc, env, j.npmCommand(node, cli, "rebuild"))
	}
	if err != nil {
		return nil, err
	}
	if err := seal(j.dir, node); err != nil {
		return nil, err
	}
	return built, j.describeNpmProgram(built)
}

// findNpm finds the real node and npm, behind any version manager's shims.
func (j *job) findNpm(ctx context.Context) (node, cli string, err error) {
	launcher, err := j.find(j.Server.Command)
	if err != nil {
		return "", "", err
	}
	node, err = j.find("node")
	if err != nil {
		return "", "", err
	}
	node, err = j.ask(ctx, "node", node, "-p", "process.execPath")
	if err != nil {
		return "", "", err
	}
	launcher, _ = filepath.EvalSymlinks(launcher) // it was just found
	for _, bin := range []string{filepath.Dir(launcher), filepath.Join(filepath.Dir(node), "..", "lib", "node_modules", "npm", "bin")} {
		if cli := filepath.Join(bin, "npm-cli.js"); exists(cli) {
			j.needs = append(j.needs, filepath.Dir(bin))
			return node, cli, nil
		}
	}
	return "", "", fmt.Errorf("cannot find the npm that %s belongs to; %s", j.Server.Command, OptOut)
}

// readNpmrc joins the files that npx would read, weakest first. It fills in their variables, which the server need not be given.
func (j *job) readNpmrc(node string) string {
	prefix := cmp.Or(lookUp(j.env, "NPM_CONFIG_PREFIX"), filepath.Dir(filepath.Dir(node)))
	npmrc := npmDefaults
	for _, file := range []string{
		"/etc/npmrc", cmp.Or(lookUp(j.env, "NPM_CONFIG_GLOBALCONFIG"), filepath.Join(prefix, "etc", "npmrc")),
		j.operatorsFile("NPM_CONFIG_USERCONFIG", ".npmrc"), j.projectNpmrc(),
	} {
		npmrc += textOf(file) + "\n"
	}
	return npmrcVariable.ReplaceAllStringFunc(npmrc, func(variable string) string {
		name := npmrcVariable.FindStringSubmatch(variable)[1]
		return cmp.Or(lookUp(j.env, name), os.Getenv(name), variable)
	})
}

// projectNpmrc is empty if a server can write that file, with which it would choose every user's code.
func (j *job) projectNpmrc() string {
	file := filepath.Join(workingFolder(j.Server), ".npmrc")
	if isWritable(j.Settings, file) {
		return ""
	}
	return file
}

// npmCommand overrides the settings that would have npm put anything elsewhere, or leave it out.
func (j *job) npmCommand(node, cli string, args ...string) []string {
	return append([]string{
		node, cli, "--prefix=" + j.dir, "--cache=" + filepath.Join(j.scratch, "cache"),
		"--globalconfig=" + filepath.Join(j.scratch, "none"), // readNpmrc has read it
		"--global=false", "--save=true", "--package-lock=true", "--lockfile-version=3", "--bin-links=true", "--offline=false",
		"--audit=false", "--fund=false", "--update-notifier=false", "--logs-max=0", "--loglevel=warn",
	}, args...)
}

func (j *job) runScripts(ctx context.Context, npmrc string, env, command []string) error {
	j.Progress("running install scripts")
	j.needs = slices.DeleteFunc(j.needs, func(path string) bool {
		return regexp.MustCompile(`(?i)keyfile\s*=\s*"?` + regexp.QuoteMeta(path)).MatchString(npmrc + strings.Join(env, "\n"))
	})
	// The cache has the URLs that were fetched, which may hold a password.
	err := errors.Join(os.RemoveAll(filepath.Join(j.scratch, "cache")), j.writeScratch(".npmrc", npmrcWithoutCredentials(npmrc)))
	if err != nil {
		return err
	}
	return j.run(ctx, "an install script", withoutCredentials(env), command...)
}

// describeNpmProgram fills in the package's version, and how to run its program.
func (j *job) describeNpmProgram(built *record) error {
	name, _ := splitNpmSpec(j.Line.specs[0])
	modules := filepath.Join(j.dir, "node_modules")
	manifest, err := readManifest(filepath.Join(modules, name))
	if err != nil {
		return err
	}
	built.Package, built.Version = name, manifest.Version
	program := cmp.Or(j.Line.program, manifest.defaultProgram())
	if program == "" {
		return fmt.Errorf("the package has no one program to run, but %q: name one, as in `npx -y --package %s PROGRAM`",
			slices.Sorted(maps.Keys(manifest.programs())), name)
	}
	inInstall := "/node_modules/.bin/" + path.Base(program)
	head, err := readStart(j.dir+inInstall, maxHead)
	if err != nil {
		return fmt.Errorf("the package has no program %q; correct its name, or, %s", program, OptOut)
	}
	built.Command = []string{dirMark + inInstall}
	if line := systemScript.FindStringSubmatch(head); line != nil && line[1] == "node" {
		preload := "--require=" + dirMark + "/" + dataScriptName
		built.Command = slices.Concat([]string{built.Runtime, preload}, strings.Fields(line[2]), built.Command)
	}
	return checkInterpreter(program, head)
}
