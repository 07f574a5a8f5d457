package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

var (
	scriptName = regexp.MustCompile(`\.([mc]?[jt]s|py|sh)$`)
	// otherCode matches the programs whose projects are not understood.
	otherCode = regexp.MustCompile(`\.(jar|dll|rb|pl|php|lua|[jt]sx)$`)
	// dataFile matches the files that a server makes if they are missing.
	dataFile     = regexp.MustCompile(`\.(db|sqlite3?|duckdb|jsonl?|log)$`)
	databaseFile = regexp.MustCompile(`\.(db|sqlite3?|duckdb)$`)
)

// Reach is what the entry of a confined server names, as it now exists. It leaves out the server's own folders.
type Reach struct {
	Read, Write []string
	// NeedsCwd is set if a relative path means something in the folder of the settings.
	NeedsCwd bool
	// targets are where the paths led when their links were checked. A running server may change a link at any time.
	targets map[string]string
}

// ReachOf tells which of a server's Named are paths. It changes nothing.
func ReachOf(server *config.Server) (reach Reach) {
	reach.NeedsCwd = server.HasCwd || slices.ContainsFunc(server.Named, func(named config.NamedPath) bool {
		return named.IsRelative && (exists(named.Path) || exists(named.Path+".py"))
	})
	for _, named := range server.Named {
		info, err := os.Stat(named.Path)
		switch {
		case named.IsRelative && !reach.NeedsCwd:
		case err == nil && (named.IsCode || isProgram(info)):
			reach.Read = append(reach.Read, named.Path)
		case err == nil, mayBeMade(named):
			reach.Write = append(reach.Write, named.Path)
		}
	}
	slices.Sort(reach.Write)
	reach.Write = slices.Compact(reach.Write)
	return reach
}

// mayBeMade reports whether a path that is missing is one that the server would make. Any word passes for a relative one.
func mayBeMade(named config.NamedPath) bool {
	folder := filepath.Dir(named.Path)
	return !named.IsCode && (!named.IsRelative || dataFile.MatchString(named.Path)) && folder != "/" && isFolder(folder)
}

// isProgram goes by the name first, since some file systems mark every file as executable.
func isProgram(info os.FileInfo) bool {
	isExecutable := info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !dataFile.MatchString(info.Name())
	return isExecutable || !info.IsDir() && (scriptName.MatchString(info.Name()) || otherCode.MatchString(info.Name()))
}

// isKeptFor reports whether a folder holds only the named files, and others that start like them.
func isKeptFor(folder string, named []string) bool {
	info, err := os.Stat(folder)
	if err != nil || info.Mode()&os.ModeSticky != 0 || holdsHome(folder) {
		return false
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		isCompanion := func(path string) bool {
			return strings.HasPrefix(strings.TrimPrefix(entry.Name(), "."), filepath.Base(path))
		}
		if !slices.ContainsFunc(named, isCompanion) && entry.Name() != ".gitkeep" && entry.Name() != ".gitignore" {
			return false
		}
	}
	return true
}

// Cramped returns the named databases that cannot be changed, since their folders hold other things and so take no journal.
func (r Reach) Cramped() (databases []string) {
	for _, path := range r.Write {
		folder := filepath.Dir(path)
		if databaseFile.MatchString(path) && !isFolder(path) && !anyHeld(r.Write, folder) && !isKeptFor(folder, r.Write) {
			databases = append(databases, path)
		}
	}
	return databases
}

// CrampedAdvice follows the name of a database that is Cramped.
const CrampedAdvice = "cannot be written, since its folder holds other things: give it a folder of its own, or name that folder too"
