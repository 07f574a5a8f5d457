package users

import (
	"context"
	"errors"
	"os"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/wire/fault"
)

// The operations on a folder, as roles, rules, rate limits and the ledger know them.
var (
	ReadFiles   = bridge.NewOperation("files.read", `{"readOnlyHint":true,"openWorldHint":false}`)
	WriteFiles  = bridge.NewOperation("files.write", `{"idempotentHint":true,"openWorldHint":false}`)
	DeleteFiles = bridge.NewOperation("files.delete", `{"idempotentHint":true,"openWorldHint":false}`)
	EraseData   = bridge.NewOperation("files.erase", `{"idempotentHint":true,"openWorldHint":false}`)
)

const foldersKind = "folders"

// Folders are each user's ${userDir} and ${serverDir}s. It is safe for concurrent use.
type Folders struct {
	Directory *bridge.Directory
	Store     *files.Store
	// EndProcesses ends all of an owner's processes.
	EndProcesses func(ctx context.Context, owner string) error
}

// Of returns the folder that a caller may put files into. If any server names ${userDir}, it is for those who may use such a server.
// Otherwise it is for those who may use a confined one, which gets the folder without naming it.
func (f *Folders) Of(caller *bridge.Caller) (files.Folder, error) {
	routing := f.Directory.Routing()
	var isNamed, seesNaming, seesWriter bool
	var workDirs []string
	for _, server := range routing.Servers {
		switch settings := server.Config; {
		case settings.Disabled:
		case settings.UsesUserDir():
			isNamed = true
			seesNaming = seesNaming || routing.CanSeeServer(caller, settings)
			workDirs = append(workDirs, settings.WorkDirsInUserDir()...) // another of the user's credentials may start it
		case settings.CanWriteUserDir():
			seesWriter = seesWriter || routing.CanSeeServer(caller, settings)
		}
	}
	if !seesNaming && (isNamed || !seesWriter) {
		return files.Folder{}, fault.New(fault.NotFound, "you have no folder, since none of your servers has ${userDir} in its settings")
	}
	principal := caller.Principal
	return f.Store.Of(principal.DataOwner()).Guarding(workDirs).CountedAs(principal.Claimant()), nil
}

// Holding is the folders, for a deletion.
func (f *Folders) Holding() Holding {
	return Holding{Kind: foldersKind, IsData: true, Find: f.find, Remove: f.remove}
}

func (f *Folders) find(_ context.Context, owner string) (things []Thing, _ error) {
	routing := f.Directory.Routing()
	var sharing Thing
	for _, server := range routing.Servers {
		settings := server.Config
		if settings.UsesUserDir() {
			sharing = append(sharing, settings.Name)
		}
		if hasEntries(config.ServerDir(routing.Settings.UsersDir, owner, settings.Name)) {
			things = append(things, Thing{settings.Name})
		}
	}
	if hasEntries(config.UserDir(routing.Settings.UsersDir, owner)) {
		things = append(things, sharing)
	}
	return things, nil
}

func hasEntries(path string) bool {
	folder, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(1)
	return len(names) > 0
}

func (f *Folders) remove(_ context.Context, owner string) error {
	usersDir := f.Directory.Settings().UsersDir
	if usersDir == "" {
		return nil
	}
	defer f.Store.Forget(owner)
	return errors.Join(folders.Remove(config.UserDir(usersDir, owner)), folders.Remove(config.ServerDirs(usersDir, owner)))
}
