package load

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"mcpbridge/bridge/config"
)

const holderFile = "holder.json"

// stateHolder is the bridge that a state folder belongs to. Its JSON is a stored format.
type stateHolder struct {
	Name string `json:"name"`
	// Address is empty for a port that the system picks.
	Address string `json:"address"`
	// Tokens are short digests.
	Tokens []string  `json:"tokens"`
	Since  time.Time `json:"since"`
}

func holderOf(s *config.Settings) stateHolder {
	holder := stateHolder{Name: s.StateName, Since: time.Now()}
	if s.Port != 0 {
		holder.Address = net.JoinHostPort(s.Host, strconv.Itoa(s.Port))
	}
	for _, token := range []string{s.Auth.Token, s.Auth.AdminToken} {
		if token != "" {
			holder.Tokens = append(holder.Tokens, withDigest("token", s.StateName+" "+token))
		}
	}
	return holder
}

func (h stateHolder) sharesToken(other stateHolder) bool {
	return slices.ContainsFunc(h.Tokens, func(token string) bool { return slices.Contains(other.Tokens, token) })
}

func (h stateHolder) sharesAddress(other stateHolder) bool {
	return h.Address != "" && h.Address == other.Address
}

func (h stateHolder) alsoLacksToken(other stateHolder) bool {
	return len(h.Tokens) == 0 && len(other.Tokens) == 0
}

type heldFolder struct {
	path   string
	holder stateHolder
	used   time.Time
}

func readHeldFolder(dir string) (_ heldFolder, isHeld bool) {
	path := filepath.Join(dir, holderFile)
	info, err := os.Lstat(path)
	if err != nil {
		return heldFolder{}, false
	}
	folder := heldFolder{path: dir, used: info.ModTime()}
	text, _ := os.ReadFile(path)
	_ = json.Unmarshal(text, &folder.holder) // one that cannot be read holds the folder for nobody
	return folder, true
}

// ClaimStateDir makes a free state folder this bridge's. It is false if another has just done so: load the settings again.
func ClaimStateDir(s *config.Settings) bool {
	if s.StateName == "" || !s.StateDirIsFree {
		return true
	}
	// Any other failure shows when the folder is used, if it is.
	return !errors.Is(holderOf(s).write(s.StateDir, os.Link), fs.ErrExist)
}

// RecordStateDir notes the address and tokens by which the bridge will find its folder again.
// Call it only once they are in force: a bridge that cannot bind another's port must not take over its folder.
func RecordStateDir(s *config.Settings) error {
	if s.StateName == "" || !exists(s.StateDir) {
		return nil
	}
	holder := holderOf(s)
	if folder, isHeld := readHeldFolder(s.StateDir); isHeld {
		holder.Since = folder.holder.Since
	}
	return holder.write(s.StateDir, os.Rename)
}

// write puts the file in place whole, by a link, which replaces nothing, or by a rename.
func (h stateHolder) write(dir string, place func(from, to string) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	text, _ := json.Marshal(h) // a plain struct
	draft := filepath.Join(dir, holderFile+"."+rand.Text())
	defer func() { _ = os.Remove(draft) }()
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return place(draft, filepath.Join(dir, holderFile))
}
