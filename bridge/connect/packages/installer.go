package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/lookpath"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/connect/sandbox"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/storage/folders"
)

const (
	maxKeptLines = 200
	maxCauseSize = 600
)

var (
	// ownPlace matches the variables that would lead an installer out of its scratch folder, or change what it makes.
	ownPlace = regexp.MustCompile(`(?i)^(HOME|TMPDIR|TMP|TEMP|XDG_\w+_HOME|VIRTUAL_ENV|CONDA_PREFIX|NODE_OPTIONS|NODE_COMPILE_CACHE|` +
		`PYTHON(PYCACHEPREFIX|PATH)|NETRC|NPM_CONFIG_(CACHE|PREFIX|USERCONFIG|GLOBALCONFIG)|UV_(CACHE_DIR|CONFIG_FILE|PYTHON))=`)
	// namesCause matches the first line of npm's and uv's reports of a failure.
	namesCause = regexp.MustCompile(`^npm (error|ERR!)|^error:|×`)
	// saysNothing matches stack frames, and npm's remarks around an error.
	saysNothing = regexp.MustCompile(`^npm (error|ERR!)( +at | (errno|syscall|path|Log files|A complete log|You can rerun)|\s*$)`)
)

// InstallerError is the failure of npm or uv.
type InstallerError struct {
	step string
	exit error
	// Cause is from the installer's output. It may name a private registry, so it is for operators.
	Cause string
}

func (e *InstallerError) Error() string { return fmt.Sprintf("%s ended with %v", e.step, e.exit) }

// Explain words an error of the Store's for an operator.
func Explain(err error) string {
	if failure, ok := errors.AsType[*InstallerError](err); ok && failure.Cause != "" {
		return err.Error() + ": " + failure.Cause
	}
	return err.Error()
}

// installer is the builder that runs npm and uv.
type installer struct{ launcher *process.Launcher }

// job is one install.
type job struct {
	Request
	launcher *process.Launcher
	// dir becomes the install. scratch is the installer's home and cache, which no other install ever sees.
	dir, scratch string
	// env is what the launcher would have had, without any caller's values.
	env        []string
	isConfined bool
	// needs are the operator's files that the installer may read.
	needs []string
}

func (in installer) build(ctx context.Context, request Request, dir string, current *record) (*record, error) {
	j := &job{Request: request, launcher: in.launcher, dir: dir, scratch: dir + ".scratch"}
	j.env = slices.DeleteFunc(request.Server.Environ(), dependsOnCaller)
	err := j.confinement().Check()
	if err != nil && (request.Server.Confined || request.Server.Sandbox != nil) {
		return nil, err
	}
	j.isConfined = err == nil
	if err := errors.Join(os.Mkdir(j.dir, 0o755), os.Mkdir(j.scratch, 0o700)); err != nil {
		return nil, err
	}
	defer func() { _ = folders.Remove(j.scratch) }() // pruning tries again
	if current == nil {
		j.Progress("installing " + j.Line.String())
	} else {
		j.Progress("looking up " + j.Line.String())
	}
	if j.Line.manager == npm {
		return j.installWithNpm(ctx, current)
	}
	return j.installWithUv(ctx, current)
}

func (j *job) confinement() sandbox.Confinement {
	server := &config.Server{Confined: true, ServerDir: j.scratch, Env: map[string]string{}}
	for _, pair := range j.env {
		if !ownPlace.MatchString(pair) {
			server.Inherited = append(server.Inherited, pair)
		}
	}
	for _, path := range j.needs {
		if filepath.IsAbs(path) {
			server.Named = append(server.Named, config.NamedPath{Path: path, IsCode: true}) // which is only read
		}
	}
	return sandbox.Confinement{Server: server, Settings: j.Settings, Write: []string{j.dir}}
}

// find looks a program up as the server's start would.
func (j *job) find(program string) (string, error) {
	return lookpath.Find(program, j.env, workingFolder(j.Server))
}

// operatorsFile is the file that a variable names, or else the one at a path in the operator's home.
func (j *job) operatorsFile(variable string, inHome ...string) string {
	return cmp.Or(lookUp(j.env, variable), filepath.Join(lookUp(j.env, "HOME"), filepath.Join(inHome...)))
}

// installerEnv is env for a program whose home is the scratch folder.
func (j *job) installerEnv(more ...string) []string {
	env := slices.DeleteFunc(slices.Clone(j.env), ownPlace.MatchString)
	return slices.Concat(env, []string{"HOME=" + j.scratch, "NO_COLOR=1", "GIT_TERMINAL_PROMPT=0"}, more)
}

// run runs a step that may run a package's code, and so is confined wherever the system can do that.
func (j *job) run(ctx context.Context, step string, env []string, command ...string) error {
	spec := process.Spec{Command: command[0], Args: command[1:], Env: env, Dir: j.scratch}
	if j.isConfined {
		spec.Wrap = j.confinement().Wrap
	}
	_, err := j.await(ctx, step, spec, j.Progress)
	return err
}

// ask runs a step that involves no package as the operator, so that version managers work, and returns the last line of its stdout.
// It starts at the root, where no file that a server has written can choose the version.
func (j *job) ask(ctx context.Context, step string, command ...string) (string, error) {
	env := slices.DeleteFunc(slices.Clone(j.env), func(pair string) bool { return strings.HasPrefix(pair, "NODE_OPTIONS=") })
	spec := process.Spec{Command: command[0], Args: command[1:], Env: env, Dir: "/"}
	return j.await(ctx, step, spec, func(string) {})
}

// await returns once the step's whole process tree has ended, so that nothing of it can write to the install later.
func (j *job) await(ctx context.Context, step string, spec process.Spec, progress func(string)) (lastLine string, err error) {
	redact := serverlog.Redactor(j.Server.Secrets)
	var stderr []string
	spec.Stderr = func(text string) {
		text = strings.TrimSpace(redact(withoutUserInfo(text)))
		if text != "" {
			stderr = append(stderr[max(0, len(stderr)-maxKeptLines):], text)
			progress(text)
		}
	}
	child, err := j.launcher.Start(spec)
	if err != nil {
		return "", err
	}
	defer child.Close()
	defer context.AfterFunc(ctx, child.Stop)()
	_ = child.Stdin().Close() // so that a script that asks gets no answer, and does not wait for one
	process.ReadLines(child.Stdout(), func(text string) { lastLine = text })
	exit := child.Wait()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case !errors.Is(exit, process.ErrSucceeded):
		return "", &InstallerError{step: step, exit: exit, Cause: causeIn(stderr)}
	}
	return lastLine, nil
}

func causeIn(stderr []string) string {
	lines := slices.DeleteFunc(stderr, saysNothing.MatchString)
	first := slices.IndexFunc(lines, namesCause.MatchString)
	if first < 0 {
		first = max(0, len(lines)-1)
	}
	cause := strings.ReplaceAll(strings.Join(lines[first:], " "), "npm error ", "")
	return strings.ToValidUTF8(cause[:min(len(cause), maxCauseSize)], "")
}

func (j *job) writeScratch(name, content string) error { return writeBelow(j.scratch, name, content) }

// writeBelow writes a file in a folder where a package's code may have put links.
func writeBelow(folder, name, content string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o644), root.Close())
}

// textOf is empty for a file that cannot be read, as the operator's settings are to a launcher.
func textOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
