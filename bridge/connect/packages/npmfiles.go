package packages

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/rawjson"
)

// manifest is what the bridge reads of a package.json.
type manifest struct {
	Name, Version string
	// Bin is a path, or paths by the names of programs.
	Bin json.RawMessage
}

func readManifest(folder string) (read manifest, err error) {
	text, err := readStart(filepath.Join(folder, "package.json"), maxMetadata)
	if err != nil {
		return read, err
	}
	err = json.Unmarshal([]byte(text), &read)
	return read, err
}

func (m manifest) programs() (paths map[string]string) {
	if rawjson.IsString(m.Bin) {
		return map[string]string{path.Base(m.Name): rawjson.String(m.Bin)}
	}
	_ = json.Unmarshal(m.Bin, &paths) // anything else names no program
	return paths
}

// defaultProgram chooses as npx does: the only program, under whatever names, or else the one named like the package.
func (m manifest) defaultProgram() string {
	programs := m.programs()
	files := map[string]bool{}
	for _, file := range programs {
		files[path.Clean(file)] = true
	}
	switch own := path.Base(m.Name); {
	case programs[own] != "":
		return own
	case len(files) == 1:
		return slices.Min(slices.Collect(maps.Keys(programs)))
	}
	return ""
}

// npmLock is what the bridge reads of a package-lock.json.
type npmLock struct {
	Packages map[string]struct {
		Version          string
		HasInstallScript bool
	}
}

// readNpmLock also removes the passwords from npm's two lock files, which have each package's URL and stay in the install.
func readNpmLock(dir string) (lock npmLock, err error) {
	var text string
	for _, name := range []string{"node_modules/.package-lock.json", "package-lock.json"} {
		text, _ = readStart(filepath.Join(dir, name), maxMetadata) // a lookup leaves only the second
		if !userInfo.MatchString(text) {
			continue
		}
		if err := writeBelow(dir, name, withoutUserInfo(text)); err != nil {
			return lock, err
		}
	}
	if err := json.Unmarshal([]byte(text), &lock); err != nil {
		return lock, fmt.Errorf("npm left no package-lock.json that can be read: %w", err)
	}
	return lock, nil
}

func (l npmLock) digest(node string) string {
	versions := map[string]string{}
	for place, entry := range l.Packages {
		versions[place] = entry.Version
	}
	return storage.Key(stampOf(node), string(rawjson.Marshal(versions)))
}

func (l npmLock) hasScripts() bool {
	for _, entry := range l.Packages {
		if entry.HasInstallScript {
			return true
		}
	}
	return false
}
