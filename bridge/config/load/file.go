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
	if key := guardIn(f.root); f.foreign && key != "" {
		return nil, fmt.Errorf("%s: %s would have no effect, since only the servers are read from JSON and TOML; "+
			"move the bridge's settings to a YAML file, and give that as a second --config", name, key)
	}
	return f, nil
}

// guardKeys are the settings without which a bridge is more open than its operator thinks.
var guardKeys = []string{"auth", "tls", "tenancy", "policy", "inspect", "audit"}

// guardIn returns the path of a guard in the bridge's own form, or "". Another program may use the same key for something else.
func guardIn(root *document.Node) string {
	for _, setting := range fieldsOf(reflect.TypeFor[config.Settings]()) {
		key := setting.keys[0]
		if !slices.Contains(guardKeys, key) {
			continue
		}
		section, form := root.Get(key), setting.Type
		if form.Kind() == reflect.Slice {
			form = form.Elem()
		}
		if items := section.Items(); len(items) > 0 {
			section = items[0]
		}
		for _, member := range fieldsOf(form) {
			if section.Get(member.keys[0]) != nil {
				return document.Join(key, member.keys[0])
			}
		}
	}
	return ""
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
