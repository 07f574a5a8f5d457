package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/storage"
)

// compileLibrary gives Python's own library its bytecode. uv's and Docker's builds come without, and a confined server cannot add it.
const compileLibrary = `import compileall, importlib.util, os, re
library = os.path.dirname(os.__file__)
if not os.path.exists(importlib.util.cache_from_source(library + "/wave.py")) and os.access(library, os.W_OK):
    compileall.compile_dir(library, quiet=2, rx=re.compile("/(site-packages|tests?|idlelib|lib2to3)/"))`

var (
	needsNewerPython = regexp.MustCompile(`(?:does not satisfy|requires) Python ?(>=[\d.]*\d)`)
	// uvPath finds the paths in uv's settings, such as of a folder of wheels or a file of constraints.
	uvPath        = regexp.MustCompile(`(?:["'=, ]|file://)(/[^/"', \n][^"', \n]*)`)
	uvPathSetting = regexp.MustCompile(`^(UV_\w*(INDEX|LINKS|CONSTRAINT|OVERRIDE)\w*|SSL_CERT_DIR|SSL_CLIENT_CERT)=`)
	nameSeparator = regexp.MustCompile(`[-_.]+`)
)

// venv is an environment as uv made it, before any package's code has run.
type venv struct {
	// python is where its link leads, and settings the text of its pyvenv.cfg.
	python, settings string
}

func (j *job) installWithUv(ctx context.Context, current *record) (*record, error) {
	program, err := j.findUv()
	if err != nil {
		return nil, err
	}
	if err := j.copyUvSettings(); err != nil {
		return nil, err
	}
	made, err := j.resolve(ctx, program, j.Line.python)
	if failure, ok := errors.AsType[*InstallerError](err); ok && j.Line.python == "" {
		if needed := needsNewerPython.FindStringSubmatch(failure.Cause); needed != nil { // as uvx does
			made, err = j.resolve(ctx, program, needed[1])
		}
	}
	if err != nil {
		return nil, err
	}
	resolved, err := readStart(filepath.Join(j.scratch, "resolved.txt"), maxMetadata)
	built := &record{Runtime: made.python, RuntimeStamp: stampOf(made.python), Path: dirMark + "/bin"}
	built.Resolved = storage.Key(built.RuntimeStamp, withoutUserInfo(resolved))
	if err != nil || current != nil && current.Resolved == built.Resolved {
		return nil, err
	}
	if _, err := j.ask(ctx, "python", made.python, "-I", "-S", "-c", compileLibrary); err != nil {
		return nil, err
	}
	err = j.uvPip(ctx, program, "install", "--no-deps", "--compile-bytecode", "--link-mode=hardlink", "--requirement=resolved.txt")
	if err != nil {
		return nil, err
	}
	if err := seal(j.dir, made.python); err != nil {
		return nil, err
	}
	// The sandbox lets a server read the Python that this file names.
	if settings, _ := readStart(filepath.Join(j.dir, "pyvenv.cfg"), maxMetadata); settings != made.settings {
		return nil, errors.New("the package has changed its environment's pyvenv.cfg; " + OptOut)
	}
	return built, j.describePythonProgram(built)
}

// findUv finds the uv that uvx would run, which lies beside it.
func (j *job) findUv() (string, error) {
	launcher, err := j.find(j.Server.Command)
	if err != nil {
		return "", err
	}
	resolved, _ := filepath.EvalSymlinks(launcher) // it was just found
	for _, place := range []string{resolved, launcher} {
		if beside := filepath.Join(filepath.Dir(place), "uv"); exists(beside) {
			return beside, nil
		}
	}
	return j.find("uv")
}

// copyUvSettings gives the scratch folder what uvx would read in the operator's home. Like uvx, it leaves out any project's.
func (j *job) copyUvSettings() error {
	userFile := cmp.Or(lookUp(j.env, "UV_CONFIG_FILE"), filepath.Join(j.operatorsFile("XDG_CONFIG_HOME", ".config"), "uv", "uv.toml"))
	systemFiles := []string{"/etc/uv/uv.toml", "/etc/xdg/uv/uv.toml"}
	variables := slices.DeleteFunc(slices.Clone(j.env), func(pair string) bool { return !uvPathSetting.MatchString(pair) })
	texts := []string{textOf(userFile), textOf(systemFiles[0]), textOf(systemFiles[1])}
	settings := strings.Join(slices.Concat(texts, variables, j.Line.options, j.Line.specs), "\n")
	j.needs = append(j.needs, systemFiles...)
	for _, match := range uvPath.FindAllStringSubmatch(settings, -1) {
		j.needs = append(j.needs, match[1])
	}
	const credentials = "uv/credentials/credentials.toml"
	dataHome := j.operatorsFile("XDG_DATA_HOME", ".local", "share")
	return errors.Join(
		j.writeScratch(".config/uv/uv.toml", texts[0]),
		j.writeScratch(".local/share/"+credentials, textOf(filepath.Join(dataHome, credentials))),
		j.writeScratch(".netrc", netrcFor(textOf(j.operatorsFile("NETRC", ".netrc")), settings)),
		j.writeScratch("uv.toml", ""), // it ends the search for a project
		j.writeScratch("wanted.txt", strings.Join(j.Line.specs, "\n")),
	)
}

// resolve makes the environment with the Python that uv finds or fetches for a request, and lists the versions to install in it.
func (j *job) resolve(ctx context.Context, program, python string) (made venv, err error) {
	if err := errors.Join(os.RemoveAll(j.dir), os.Mkdir(j.dir, 0o755)); err != nil {
		return made, err
	}
	command := []string{program, "venv", "--no-project", "--no-cache", j.dir}
	if python != "" {
		command = append(command, "--python="+python)
	}
	if _, err := j.ask(ctx, "uv venv", command...); err != nil {
		return made, err
	}
	made.settings = textOf(filepath.Join(j.dir, "pyvenv.cfg"))
	made.python, err = os.Readlink(filepath.Join(j.dir, "bin", "python"))
	if err != nil {
		return made, err
	}
	interpreter, _ := filepath.EvalSymlinks(made.python) // uv has just run it
	j.needs = append(j.needs, interpreter)
	for _, part := range []string{"lib", "lib64", "include"} {
		j.needs = append(j.needs, filepath.Join(filepath.Dir(filepath.Dir(interpreter)), part))
	}
	return made, j.uvPip(ctx, program, "compile", "--quiet", "--no-header", "--no-annotate", "--output-file=resolved.txt", "wanted.txt")
}

func (j *job) uvPip(ctx context.Context, program, action string, args ...string) error {
	python := "--python=" + filepath.Join(j.dir, "bin", "python")
	command := []string{program, "pip", action, python, "--cache-dir=" + filepath.Join(j.scratch, "cache")}
	return j.run(ctx, "uv pip "+action, j.installerEnv(), slices.Concat(command, j.Line.options, args)...)
}

// describePythonProgram fills in the package's version, and how to run its program.
func (j *job) describePythonProgram(built *record) error {
	inInstall := "/bin/" + j.Line.program
	head, err := readStart(j.dir+inInstall, maxHead)
	if err != nil {
		return fmt.Errorf("the package has no program %q: name the one to run, as in `uvx --from %s PROGRAM`", j.Line.program, j.Line)
	}
	built.Package, built.Version = j.pythonPackage()
	built.Command = []string{dirMark + inInstall}
	firstLine, _, _ := strings.Cut(head, "\n")
	ownPython := regexp.MustCompile(`^#!` + regexp.QuoteMeta(j.dir) + `/bin/python[\d.]*$`)
	// uv writes the second form where the path is too long for a #! line, or has a space.
	if ownPython.MatchString(firstLine) || strings.HasPrefix(head, "#!/bin/sh\n'''exec'") {
		built.Command = []string{dirMark + "/bin/python", dirMark + inInstall}
		return nil
	}
	return checkInterpreter(j.Line.program, head)
}

// pythonPackage gives the name and version of the package that the line names, or, for a URL, of the one that has the program.
func (j *job) pythonPackage() (string, string) {
	normal := func(name string) string { return nameSeparator.ReplaceAllString(strings.ToLower(name), "-") }
	wanted := normal(nameOf(j.Line.specs[0]))
	records, _ := fs.Glob(os.DirFS(j.dir), "lib/*/site-packages/*.dist-info/RECORD") // the pattern is valid
	for _, file := range records {
		name, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(filepath.Dir(file)), ".dist-info"), "-")
		files, _ := readStart(filepath.Join(j.dir, file), maxMetadata)
		if normal(name) == wanted || wanted == "" && strings.Contains(files, "/bin/"+j.Line.program+",") {
			return normal(name), version
		}
	}
	return j.Line.String(), "unknown"
}
