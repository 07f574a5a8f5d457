package users

import (
	"cmp"
	"context"
	"mime"
	"net/url"
	"path"
	"strings"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/tools/fileargs"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	fileLinkTTL    = time.Hour
	modifiedLayout = "2006-01-02T15:04:05.000Z"
)

// LinkedFile is a stored file as its user is told of it.
type LinkedFile struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Type     string `json:"type"`
	Path     string `json:"path"`
	Ref      string `json:"ref"`
	URL      string `json:"url"`
	Modified string `json:"modified"`
}

// FileLinks gives users the links of their files.
type FileLinks struct {
	Folders   *Folders
	Links     *links.Links
	PublicURL string
}

// Linker signs all of a reply's links under one stored grant.
func (l FileLinks) Linker(ctx context.Context, principal *auth.Principal) func(files.File) LinkedFile {
	sign := l.Links.Signer(ctx, principal.Owner(), principal.Grant, fileLinkTTL)
	return func(file files.File) LinkedFile {
		link := url.URL{Path: "/files/" + file.Name, RawQuery: "signature=" + sign(links.File(file.Name))}
		return LinkedFile{
			Name: file.Name, Size: file.Size, Type: typeOfEntry(file), Path: file.Path, Ref: fileargs.Prefix + file.Name,
			URL: l.PublicURL + link.String(), Modified: file.Modified.UTC().Format(modifiedLayout),
		}
	}
}

// Observe implements jobs.Files.
func (l FileLinks) Observe(call *bridge.Call, route bridge.Route) (end func() (list []byte, hasMore bool)) {
	if route.Server == nil || route.Tool() == nil || !route.Server.Config.CanWriteUserDir() {
		return nil
	}
	principal := call.Principal
	observation := l.Folders.Store.Of(principal.DataOwner()).CountedAs(principal.Claimant()).Observe()
	return func() ([]byte, bool) {
		ctx := context.Background() // a call that was cancelled may have written too
		written, hasMore := observation.End(ctx)
		if len(written) == 0 || !l.MayRead(&call.Caller, route.Routing) {
			return nil, false
		}
		link := l.Linker(ctx, principal)
		var list []LinkedFile
		for _, file := range written {
			list = append(list, link(file))
		}
		return rawjson.Marshal(list), hasMore
	}
}

// MayRead implements jobs.Files.
func (l FileLinks) MayRead(caller *bridge.Caller, routing *bridge.Routing) bool {
	_, err := l.Folders.Of(caller)
	return err == nil && ReadFiles.IsInRolesOf(routing, caller.Principal)
}

func typeOfEntry(file files.File) string {
	switch {
	case file.Mode.IsRegular():
		return MediaTypeOf(file.Name)
	case file.Mode.IsDir():
		return "inode/directory"
	}
	return "inode/x-special"
}

// MediaTypeOf goes by a name's extension.
func MediaTypeOf(name string) string {
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(name)), ";")
	return cmp.Or(mediaType, "application/octet-stream")
}
