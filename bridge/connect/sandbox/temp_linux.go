package sandbox

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/folders"
)

// placeVariable matches the variables that lead a program to the user's own folders.
var placeVariable = regexp.MustCompile(`(?i)^(HOME|TMPDIR|TMP|TEMP|XDG_\w+_HOME|XDG_RUNTIME_DIR|` +
	`NPM_CONFIG_(CACHE|USERCONFIG)|PIP_CACHE_DIR|UV_(CACHE|TOOL)_DIR)=`)

// tempFolder is one process's temp folder. Under an explicit sandbox it is its home too.
type tempFolder string

// tempPrefix is how the path of every temp folder starts. A server that is given the folder above them can make nothing in it,
// so they keep out of /tmp, which many are given.
func tempPrefix() string {
	folder := os.TempDir()
	if folder == "/tmp" && unix.Access("/var/tmp", unix.W_OK) == nil {
		folder = "/var/tmp"
	}
	return filepath.Join(folder, "bridge-sandbox-")
}

func newTempFolder() (tempFolder, error) {
	path, err := os.MkdirTemp(filepath.Split(tempPrefix()))
	return tempFolder(absolute(path)), err
}

// environ points env at the folder, except where the server's own settings name a place.
func (t tempFolder) environ(env []string, server *config.Server) []string {
	env = slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, configured := server.Env[name]
		return placeVariable.MatchString(pair) && !configured
	})
	home := string(t)
	if server.Confined {
		home = server.ServerDir
	}
	// Of two values, os/exec keeps the later.
	return append([]string{"HOME=" + home, "TMPDIR=" + string(t)}, env...)
}

func (t tempFolder) remove() {
	if err := folders.Remove(string(t)); err != nil {
		slog.Warn("cannot remove a sandbox's temp folder", "error", err)
	}
}
