package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// LocalUser owns the folder and the accounts of the command line, and of a bridge with no auth.
const LocalUser = "local"

// These lie in usersDir, beside the users' folders.
const (
	// ServersFolder holds the ServerDirs of each owner.
	ServersFolder = ".servers"
	// SharedFolder holds the ${serverDir} of each shared server.
	SharedFolder = ".shared"
)

var (
	notInFolderName = regexp.MustCompile(`[^a-z0-9]+`)
	// plainName is too short to be what FolderName makes of another name.
	plainName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
)

// UsesUserDir reports whether the server has ${userDir}.
func (s *Server) UsesUserDir() bool { return slices.Contains(s.Placeholders, UserDirPlaceholder) }

// HasUserFolders reports whether the server's processes get a folder that belongs to their user.
func (s *Server) HasUserFolders() bool {
	return s.UsersDir != "" && s.Scope != ScopeShared && s.URL == ""
}

// CanWriteUserDir reports whether the server is given ${userDir}, and not only to read.
func (s *Server) CanWriteUserDir() bool {
	if s.Sandbox != nil {
		inUserDir := func(path string) bool { return strings.Contains(path, Placeholder(UserDirPlaceholder)) }
		return slices.ContainsFunc(s.Sandbox.Write, inUserDir)
	}
	return s.HasUserFolders() && (s.Confined || s.UsesUserDir())
}

// UserDir is the folder of a principal's owner.
func UserDir(usersDir, owner string) string { return filepath.Join(usersDir, FolderName(owner)) }

// ServerDirs holds an owner's ${serverDir} of each server. It lies outside their UserDir, so that /files does not reach it.
func ServerDirs(usersDir, owner string) string {
	return filepath.Join(usersDir, ServersFolder, FolderName(owner))
}

// dirOf is ${serverDir}. That of a shared server is nobody's, whoever calls it.
func (s *Server) dirOf(owner string) string {
	if s.Scope == ScopeShared {
		return filepath.Join(s.UsersDir, SharedFolder, serverFolderName(s.Name))
	}
	return ServerDir(s.UsersDir, owner, s.Name)
}

// ServerDir is an owner's folder for a server that is not shared.
func ServerDir(usersDir, owner, server string) string {
	return filepath.Join(ServerDirs(usersDir, owner), serverFolderName(server))
}

func serverFolderName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return FolderName(name)
}

// FolderName is harmless on any file system, and its digest tells any two names apart.
func FolderName(name string) string {
	readable := strings.Trim(notInFolderName.ReplaceAllString(strings.ToLower(name), "-"), "-")
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", cmp.Or(readable[:min(len(readable), 32)], "nobody"), digest[:16])
}
