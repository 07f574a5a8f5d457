package users

import (
	"context"
	"regexp"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	// removalWord marks a tool that makes room. No annotation does, since destructiveHint also covers one that overwrites.
	removalWord = regexp.MustCompile(`(?i)(^|[^a-z])(delete|remove|rm|rmdir|unlink|erase|clear|purge|prune|drop|truncate|vacuum)($|[^a-z])`)
)

func isRemoval(tool string) bool {
	return removalWord.MatchString(wordStart.ReplaceAllString(tool, "$1 $2"))
}

// Admit is the gate that refuses a tool which could add to a folder that is over a limit. It admits on the last measurement.
func (f *Folders) Admit(ctx context.Context, call *bridge.Call, route bridge.Route) error {
	if route.Server == nil || !route.Server.Config.HasUserFolders() {
		return nil
	}
	owner := call.Principal.DataOwner()
	isAnyOver := f.Store.NoteCall(owner)
	if !isAnyOver || call.Method != mcp.CallTool || route.Item.ReadOnly || route.Resumes() {
		return nil
	}
	folder := f.Store.Of(owner)
	if checkRoom(folder, route) == nil {
		return nil
	}
	// A tool or another node may have made room since.
	folder.Refresh(ctx)
	folder.RefreshServers(ctx)
	return checkRoom(folder, route)
}

func checkRoom(folder files.Folder, route bridge.Route) error {
	server := route.Server.Config
	excesses := []*files.Excess{folder.ServerExcess(server.Name)}
	if server.CanWriteUserDir() {
		excesses = append(excesses, folder.Excess())
	}
	for _, excess := range excesses {
		if excess != nil && (excess.IsGrowing || !isRemoval(route.Item.UpstreamName)) {
			return excess.Err
		}
	}
	return nil
}

// EraseServerDir empties a caller's ${serverDir}, which /files does not reach. It does so only for one that is over a limit.
func (f *Folders) EraseServerDir(ctx context.Context, caller *bridge.Caller, server string) error {
	routing := f.Directory.Routing()
	var isVisible bool
	for _, known := range routing.Servers {
		isVisible = isVisible || known.Config.Name == server && routing.CanSeeServer(caller, known.Config)
	}
	if !isVisible {
		return fault.New(fault.NotFound, "you have no server %.100q: GET /servers lists them", server)
	}
	owner := caller.Principal.DataOwner()
	folder := f.Store.Of(owner)
	if folder.ServerExcess(server) != nil {
		folder.Remeasure(ctx) // a tool may have made room since
	} else {
		folder.RefreshServers(ctx) // it may have been filled before a restart, or on another node
	}
	if folder.ServerExcess(server) == nil {
		return fault.New(fault.Conflict, "your data of server %q is not over a limit, so nothing was erased", server)
	}
	// A running process would write back what it holds, and its confinement names the folder that goes.
	if err := f.EndProcesses(ctx, caller.Principal.Owner()); err != nil {
		return err
	}
	if folders.Remove(config.ServerDir(routing.Settings.UsersDir, owner, server)) != nil {
		return fault.New(fault.Internal, "the bridge could not erase all of your data of server %q: try again", server)
	}
	folder.Remeasure(context.WithoutCancel(ctx))
	return nil
}
