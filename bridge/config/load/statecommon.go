package load

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"mcpbridge/bridge/config"
)

// commonStateDir is the folder that releases up to 0.2.0 gave to all bridges without a settings file of their own.
const commonStateDir = "default"

func readCommonFolder(path string) config.CommonFolder {
	if !exists(path) {
		return config.CommonFolder{}
	}
	if folder, isHeld := readHeldFolder(path); isHeld {
		return config.CommonFolder{Path: path, Until: folder.holder.Since}
	}
	return config.CommonFolder{Path: path, Until: time.Now()}
}

// mayHaveStateIn reports whether the common folder holds keys, accounts or users' folders that this bridge would use.
func (l *loader) mayHaveStateIn(common string) bool {
	usersFolders, _ := os.ReadDir(filepath.Join(common, "users"))
	hasUsers := len(usersFolders) > 0 && l.UsersDir == ""
	namesFolders := slices.ContainsFunc(l.Servers, func(s config.Server) bool { return slices.ContainsFunc(s.Placeholders, isFolder) })
	switch {
	case hasUsers && namesFolders:
		return true
	case l.Redis.URL != "":
		return false
	case l.Auth.HasIdentities():
		return exists(filepath.Join(common, config.KeysFile))
	}
	return slices.ContainsFunc(l.Servers, func(s config.Server) bool { return s.URL != "" }) && hasLocalAccounts(common)
}

// hasLocalAccounts looks for the key of LocalUser's record in the database's bytes, since loading settings opens no database.
func hasLocalAccounts(dir string) bool {
	key := fmt.Appendf(nil, "accounts%x", sha256.Sum256([]byte(config.LocalUser)))
	return slices.ContainsFunc([]string{config.KeysFile, config.KeysFile + "-wal"}, func(name string) bool {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		return bytes.Contains(content, key)
	})
}
