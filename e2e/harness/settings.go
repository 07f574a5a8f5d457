package harness

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Server is a server's entry in the settings: a command line, and any other keys.
func Server(command []string, keys ...M) M {
	entry := M{"command": command[0], "args": command[1:]}
	for _, more := range keys {
		maps.Copy(entry, more)
	}
	return entry
}

// Config writes settings to a new bridge.yaml and gives its path.
func Config(t testing.TB, settings any) string {
	t.Helper()
	return File(t, "bridge.yaml", settings)
}

// File writes a file in a new folder and gives its path. See Write for the content.
func File(t testing.TB, name string, content any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Write(t, path, content)
	return path
}

// Write replaces a file by renaming, as editors do. Content other than a string is written as YAML.
func Write(t testing.TB, path string, content any) {
	t.Helper()
	text, ok := content.(string)
	if !ok {
		data, err := yaml.Marshal(content)
		Check(t, err)
		text = string(data)
	}
	Check(t, os.WriteFile(path+".new", []byte(text), 0o600))
	Check(t, os.Rename(path+".new", path))
}
