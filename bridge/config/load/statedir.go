package load

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"
)

// placeStateDir gives each bridge a separate folder, so that one's keys do not open another. It gives none if the user has no home.
func (l *loader) placeStateDir(files []*file, command []string, toServe bool) {
	root := stateRoot()
	if root == "" {
		return
	}
	if i := slices.IndexFunc(files, func(f *file) bool { return !f.foreign }); i >= 0 {
		l.StateDir = filepath.Join(root, nameAfterFile(files[i].name))
		return
	}
	l.Startup = fmt.Sprintf("%q %q", l.Files, command)
	l.StateName = l.nameAfterServers(files, command)
	common := filepath.Join(root, commonStateDir)
	if l.StateName == "" {
		l.StateDir, l.StateDirIsUnclear = common, !exists(filepath.Join(common, config.KeysFile))
		return
	}
	l.StateDir = l.chooseFolder(root, toServe)
	if l.StateDir != common {
		l.CommonFolder = readCommonFolder(common)
	}
}

func stateRoot() string {
	base := os.Getenv("XDG_STATE_HOME")
	if base == "" {
		find, below := os.UserHomeDir, filepath.Join(".local", "state")
		if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
			find, below = os.UserConfigDir, ""
		}
		home, err := find()
		if err != nil {
			return ""
		}
		base = filepath.Join(home, below)
	}
	return filepath.Join(base, "mcp-bridge")
}

func nameAfterFile(name string) string {
	path, _ := filepath.Abs(name)
	path = filepath.Join(withoutLinks(filepath.Dir(path)), filepath.Base(path))
	return withDigest(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), path)
}

// nameAfterServers names a bridge by what it serves, and by no other flag. It is empty if nothing is served.
func (l *loader) nameAfterServers(files []*file, command []string) string {
	switch {
	case len(files) > 0:
		return nameAfterFile(files[0].name)
	case len(command) > 0:
		workingDir, _ := os.Getwd() // the same command is another server in another folder, as `npm start` is
		return withDigest(l.Servers[len(l.Servers)-1].Name, fmt.Sprintf("%q %q", withoutLinks(workingDir), command))
	case l.Registry.URL != "":
		return withDigest("registry", l.Registry.URL)
	case len(l.Servers) > 0:
		return "demo"
	}
	return ""
}

func withoutLinks(dir string) string {
	resolved, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(resolved, dir)
}

func withDigest(name, of string) string {
	digest := sha256.Sum256([]byte(of))
	return fmt.Sprintf("%s-%x", name, digest[:6])
}

// chooseFolder tells apart the bridges that serve the same. Each is known by its token and by its address, so either may change.
func (l *loader) chooseFolder(root string, toServe bool) string {
	held, free := heldFolders(root, l.StateName)
	me := holderOf(l.Settings)
	for _, isMine := range []func(stateHolder) bool{me.sharesToken, me.sharesAddress, me.alsoLacksToken} {
		if i := slices.IndexFunc(held, func(folder heldFolder) bool { return isMine(folder.holder) }); i >= 0 {
			return held[i].path
		}
	}
	if !toServe && len(me.Tokens) == 0 { // a command such as `bridge keys` needs no token
		if len(held) == 1 {
			return held[0].path
		}
		l.StateDirIsUnclear = len(held) > 1
	}
	l.StateDirIsFree = true
	common := filepath.Join(root, commonStateDir)
	if len(held) > 0 || !l.mayHaveStateIn(common) {
		return free
	}
	if _, isHeld := readHeldFolder(common); isHeld {
		l.notef("another bridge has taken over %s, and this one starts afresh. "+
			"If its keys or users are there too, give it --state-dir %[1]s", common)
		return free
	}
	return common
}

// heldFolders returns the folders of the bridges of a name, the last used first, and the folder for one more.
func heldFolders(root, name string) (held []heldFolder, free string) {
	entries, _ := os.ReadDir(root) // it may not exist yet
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), name) && entry.Name() != commonStateDir {
			continue
		}
		if folder, isHeld := readHeldFolder(filepath.Join(root, entry.Name())); isHeld && folder.holder.Name == name {
			held = append(held, folder)
		}
	}
	slices.SortFunc(held, func(a, b heldFolder) int { return b.used.Compare(a.used) })
	free = filepath.Join(root, name)
	for n := 2; exists(filepath.Join(free, holderFile)); n++ {
		free = filepath.Join(root, name+"-"+strconv.Itoa(n))
	}
	return held, free
}

func (l *loader) placeUsersDir() (err error) {
	isNamed := slices.ContainsFunc(l.Servers,
		func(s config.Server) bool { return slices.ContainsFunc(s.Placeholders, isFolder) && !s.Disabled })
	isUsed := isNamed || slices.ContainsFunc(l.Servers, func(s config.Server) bool { return s.Confined && !s.Disabled })
	switch {
	case l.UsersDir != "":
	case isNamed && l.Redis.URL != "":
		return errors.New("in a cluster, ${userDir} and ${serverDir} need usersDir: set it to a volume that all nodes share")
	case isUsed && l.StateDir == "":
		return errors.New("there is no home folder to keep the users' folders in: set usersDir or --state-dir")
	case l.StateDir != "":
		l.UsersDir, err = filepath.Abs(filepath.Join(l.StateDir, "users"))
	}
	giveServersUsersDir(l.Settings)
	return err
}

func giveServersUsersDir(s *config.Settings) {
	for i := range s.Servers {
		if slices.ContainsFunc(s.Servers[i].LaunchPlaceholders(), isFolder) {
			s.Servers[i].UsersDir = s.UsersDir
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
