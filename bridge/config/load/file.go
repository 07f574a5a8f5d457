package load

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/config/importers"
)

// editorFolders sit at the top of a project and hold one program's settings.
var editorFolders = []string{".vscode", ".cursor", ".zed", ".gemini", ".codex", ".roo", ".claude", ".amazonq", ".github", ".continue"}

// file is one --config file.
type file struct {
	// name is the path as the operator typed it, and path is absolute.
	name, path string
	// workspace is what relative paths start from.
	workspace string
	// foreign marks another program's file, whose unknown keys are no error.
	foreign bool
	root    *document.Node
	// inputs are the defaults of ${input:id}.
	inputs map[string]string
	unread []string
	// included are the files that ${file:PATH} names.
	included []string
}

func readFile(name, path string) (*file, error) {
	f := &file{name: name, path: path, workspace: filepath.Dir(path)}
	if slices.Contains(editorFolders, filepath.Base(f.workspace)) {
		f.workspace = filepath.Dir(f.workspace)
	}
	var err error
	f.root, err = document.Read(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.foreign = !document.IsYAML(path) || importers.IsForeignYAML(f.root) && !hasOwnKey(f.root)
	return f, nil
}

// hasOwnKey reports whether a file has one of the bridge's settings, which must never be passed over.
func hasOwnKey(root *document.Node) bool {
	return slices.ContainsFunc(fieldsOf(reflect.TypeFor[config.Settings]()), func(f field) bool {
		return root.Get(f.keys[0]) != nil && f.keys[0] != "rateLimits" // LibreChat has that key too
	})
}

// absolute resolves a leading ~ and then a relative path against dir, or the working folder when dir is empty.
func absolute(dir, path string) (string, error) {
	if path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if filepath.IsAbs(path) || strings.HasPrefix(path, config.Placeholder(config.UserDirPlaceholder)) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}
