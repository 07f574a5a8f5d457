package packages

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	maxHead = 4 << 10
	// maxMetadata bounds the files of a package that the bridge reads.
	maxMetadata = 64 << 20
)

// systemScript matches a #! line that names a program of the system, or one in the PATH.
var systemScript = regexp.MustCompile(`^#![ \t]*(?:/usr(?:/local)?)?/bin/(?:env[ \t]+(?:-S[ \t]+)?)?(\w[\w.-]*)([ \t].*?)?\r?(?:\n|$)`)

// seal makes an install's files read-only, but not its folders, which `rm -r` would fail on. It removes the links that lead out,
// except to the runtime, because a sandbox lets a server read what its installation links to.
func seal(dir, runtime string) error {
	resolvedDir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	resolvedRuntime, _ := filepath.EvalSymlinks(runtime)
	staysInside := func(link string) bool {
		written, _ := os.Readlink(link)
		if !filepath.IsAbs(written) {
			written = filepath.Join(filepath.Dir(link), written)
		}
		target, err := filepath.EvalSymlinks(link)
		isDirect := isInside(dir, written) || isInside(resolvedDir, written) || written == runtime
		return err == nil && isDirect && (isInside(resolvedDir, target) || target == resolvedRuntime)
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case entry.Type().IsRegular():
			return makeReadOnly(path)
		case entry.Type() == fs.ModeSymlink && staysInside(path):
			return nil
		}
		return os.Remove(path)
	})
}

func makeReadOnly(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()&^0o222)
}

func isInside(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// readStart reads the start of a file that a package may have made anything, such as a pipe that would block.
func readStart(path string, limit int64) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	return string(text), err
}

// checkInterpreter refuses a #! line that names any other file, which the sandbox would let the server read.
func checkInterpreter(program, head string) error {
	line := systemScript.FindStringSubmatch(head)
	if strings.HasPrefix(head, "#!") && (line == nil || line[1] == "env") {
		return fmt.Errorf("the #! line of %s names no program of the system; %s", filepath.Base(program), OptOut)
	}
	return nil
}
