package packages

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/process"
)

var refusedWrite = regexp.MustCompile(`(?i)EACCES|EROFS|permission denied|read-?only`)

// record describes an install. It lies beside the install's folder, where no install script can write.
type record struct {
	// Key is the line's.
	Key string
	// Package is the server's own, as opposed to those that it depends on.
	Package, Version string
	// Resolved is a digest of the runtime and of every package's version.
	Resolved string
	// Runtime is the node or python that it was made with, and RuntimeStamp changes when that file does.
	Runtime, RuntimeStamp string
	// Command goes before the server's arguments, Path before its PATH, and Env under its variables.
	// In all three, dirMark stands for the install's folder.
	Command []string
	Path    string
	Env     []string
}

// dirMark lets a store be copied to another place, as into an image.
const dirMark = "\x00"

// Install is a whole package, with all that it depends on.
type Install struct {
	// Dir is all that a process must read, besides the runtime.
	Dir string
	record
	// lock is shared while the install is in use.
	lock *os.File
}

func (i *Install) isUsable() bool {
	return exists(i.Dir+recordSuffix) && exists(i.Dir) && exists(i.Runtime)
}

func stampOf(runtime string) string {
	info, err := os.Stat(runtime)
	if err != nil {
		return ""
	}
	return fmt.Sprint(runtime, " ", info.Size(), " ", info.ModTime().Unix())
}

// Rewrite has a process run the install in place of the line. server is as it is launched, and report tells the operator.
func (i *Install) Rewrite(spec *process.Spec, line *Line, server *config.Server, report func(string)) {
	placed := func(texts ...string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, strings.ReplaceAll(text, dirMark, i.Dir))
		}
		return filled
	}
	command := placed(i.Command...)
	spec.Command, spec.Args = command[0], slices.Concat(command[1:], spec.Args[line.firstArg:])
	spec.Env = withPathFirst(slices.Concat(placed(i.Env...), withoutCredentials(spec.Env)), placed(i.Path)[0])
	if data := i.dataFolder(server); data != "" && line.manager == npm {
		spec.Env = append(spec.Env, dataVariable+"="+data)
	}
	stderr := spec.Stderr
	advise := sync.OnceFunc(func() {
		report("the server tried to write in its package, which is read-only: have it keep its data in ${serverDir}, or, " + OptOut)
	})
	spec.Stderr = func(text string) {
		stderr(text)
		if strings.Contains(text, i.Dir) && refusedWrite.MatchString(text) && !strings.HasPrefix(text, "bridge: ") {
			advise()
		}
	}
}

// dataFolder takes the files that a Node server makes beside its code. A server that has no folder of its own and is not confined
// shares them among its processes, as under npx.
func (i *Install) dataFolder(server *config.Server) string {
	switch {
	case server.ServerDir != "":
		return filepath.Join(server.ServerDir, ".package-data")
	case server.Sandbox == nil:
		return filepath.Join(filepath.Dir(i.Dir), "data")
	}
	return ""
}

// lookUp gives a variable's value. The last of a name counts, as for os/exec.
func lookUp(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func withPathFirst(env []string, folder string) []string {
	rest := lookUp(env, "PATH")
	if rest == "" {
		rest = "/usr/local/bin:/usr/bin:/bin"
	}
	return append(slices.Clip(env), "PATH="+folder+string(filepath.ListSeparator)+rest)
}
