package rest

import (
	"context"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Files serves the caller's own folder.
type Files struct {
	users.FileLinks
	Gateway *bridge.Gateway
}

// Mount adds the routes.
func (h Files) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	guarded := guards.For(guard.Needs{Org: true})
	upload := append(guards.For(guard.Needs{Org: true}), guard.Check(guard.StreamBody))
	e.Match(getOrHead, "/files", h.listFiles, guarded...)
	e.POST("/files", h.postFiles, upload...)
	e.Match(getOrHead, "/files/*", h.getFile, guards.For(guard.Needs{Org: true, Link: fileLink})...)
	e.PUT("/files/*", h.putFile, upload...)
	e.POST("/files/*", h.postFile, upload...)
	e.DELETE("/files/*", h.deleteFile, guarded...)
	e.DELETE("/servers/:server/data", h.eraseServerData, guards.For(guard.Needs{Org: true, OwnerNode: ownerNode})...)
}

// StoredFile is a file in the caller's folder.
type StoredFile struct {
	// Its path below /files.
	Name string `json:"name" validate:"required"`
	Size int64  `json:"size" validate:"required"`
	// The media type, by its extension.
	Type string `json:"type" validate:"required"`
	// What to give to a tool.
	Path string `json:"path" validate:"required"`
	// What a model gives to a function, in place of the file.
	Ref string `json:"ref" validate:"required"`
	// Signed, so it needs no credential. It works for an hour.
	URL string `json:"url" validate:"required"`
	// When it was last written.
	Modified string `json:"modified" validate:"required" format:"date-time"`
} // @name File

// FileList is several of them.
type FileList struct {
	Files []StoredFile `json:"files" validate:"required"`
	// With a limit, if there are more: the cursor of the next page.
	NextCursor string `json:"nextCursor,omitempty"`
	// If the folder is known to be over a limit: which one, and how to make room.
	OverLimit string `json:"overLimit,omitempty"`
} // @name FileList

// do takes an operation on a file, or with "" on the whole folder, through the gates.
func (h Files) do(c echo.Context, operation bridge.Operation, name string, run func(context.Context) error) error {
	call := operation.Call(*guard.Caller(c), rawjson.Build(rawjson.Text("path", name)), run)
	_, err := h.Gateway.Do(c.Request().Context(), call)
	return err
}

func (h Files) describer(c echo.Context) func(files.File) StoredFile {
	link := h.Linker(c.Request().Context(), guard.Caller(c).Principal)
	return func(file files.File) StoredFile { return StoredFile(link(file)) }
}

func fileLink(c echo.Context) (links.Target, string) {
	return links.File(c.Param("*")), c.QueryParam("signature")
}

// getFile downloads a file.
//
//	@Summary     Download a file
//	@ID          bridge:getFile
//	@Tags        User files
//	@Produce     */*
//	@Param       path path string true "The file's name"
//	@Param       signature query string false "From the file's url, in place of a credential"
//	@Param       Range header string false "Only these bytes, such as bytes=0-1023"
//	@Success     200 {file} file "The file"
//	@Success     206 {file} file "The bytes that Range names"
//	@Failure     403,404,429 {object} Problem
//	@Failure     416 {string} string "Range is malformed, or lies outside the file"
//	@Router      /files/{path} [get]
func (h Files) getFile(c echo.Context) error {
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return err
	}
	return h.serveFile(c, folder, c.Param("*"))
}

func (h Files) serveFile(c echo.Context, folder files.Folder, name string) error {
	var opened *os.File
	var file files.File
	err := h.do(c, users.ReadFiles, name, func(context.Context) (err error) {
		opened, file, err = folder.Open(name)
		return err
	})
	if opened != nil { // the ledger may fail after the file is open
		defer func() { _ = opened.Close() }()
	}
	if err != nil {
		return err
	}
	download{Name: path.Base(name), MediaType: users.MediaTypeOf(name), Modified: file.Modified, Bytes: opened}.serve(c)
	return nil
}

// putFile stores the body as a file.
//
//	@Summary     Upload a file
//	@Description It takes the place of any file of that name.
//	@ID          bridge:putFile
//	@Tags        User files
//	@Accept      octet-stream
//	@Param       path path string true "The file's name, which may have slashes"
//	@Param       content body string true "The file's bytes"
//	@Success     201 {object} StoredFile
//	@Failure     403,404,409,413,429 {object} Problem
//	@Router      /files/{path} [put]
func (h Files) putFile(c echo.Context) error {
	if err := checkNoTrailingSlash(c); err != nil {
		return err
	}
	list, err := h.upload(c, incoming{c.Param("*"), c.Request().Body}, func() (incoming, error) { return incoming{}, nil })
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusCreated, rawjson.Marshal(list.Files[0]))
}

func checkNoTrailingSlash(c echo.Context) error {
	if requested, _, _ := strings.Cut(c.Request().RequestURI, "?"); strings.HasSuffix(requested, "/") { // the router has dropped it
		return fault.New(fault.BadRequest, "a file's name cannot end in a slash: a folder is made with its first file")
	}
	return nil
}

// postFile stores the body once.
//
//	@Summary     Upload a file, and replace nothing
//	@Description `DIR/NAME` is stored as `DIR/DIGEST/NAME`. If the same file is there already, nothing is stored again.
//	@ID          bridge:postFile
//	@Tags        User files
//	@Accept      octet-stream
//	@Param       path path string true "The file's name, which may have slashes"
//	@Param       content body string true "The file's bytes"
//	@Success     201 {object} StoredFile
//	@Failure     403,404,409,413,429 {object} Problem
//	@Router      /files/{path} [post]
func (h Files) postFile(c echo.Context) error {
	if err := checkNoTrailingSlash(c); err != nil {
		return err
	}
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return err
	}
	var stored files.File
	err = h.do(c, users.WriteFiles, c.Param("*"), func(ctx context.Context) (err error) {
		stored, err = folder.StoreOnce(ctx, c.Param("*"), c.Request().Body)
		return err
	})
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusCreated, rawjson.Marshal(h.describer(c)(stored)))
}

// postFiles stores the files of a form.
//
//	@Summary     Upload the files of a form
//	@Description Each takes the place of any file of its name. If one is refused, none is stored.
//	@ID          bridge:postFiles
//	@Tags        User files
//	@Accept      mpfd
//	@Param       file formData file true "Any number of files, under any field names"
//	@Success     201 {object} FileList
//	@Failure     403,404,409,413,429 {object} Problem
//	@Router      /files [post]
func (h Files) postFiles(c echo.Context) error {
	form, err := c.Request().MultipartReader()
	if err != nil {
		return badForm(err)
	}
	first, err := nextFileOf(form)
	if err == nil && first.content == nil {
		return fault.New(fault.BadRequest, "the form holds no file: give each file's part a filename")
	}
	if err != nil {
		return badForm(err)
	}
	list, err := h.upload(c, first, func() (incoming, error) { return nextFileOf(form) })
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusCreated, rawjson.Marshal(list))
}

// deleteFile removes a file.
//
//	@Summary     Delete a file
//	@ID          bridge:deleteFile
//	@Tags        User files
//	@Param       path path string true "The file's name"
//	@Success     204 "The file is gone"
//	@Failure     403,404,429 {object} Problem
//	@Router      /files/{path} [delete]
func (h Files) deleteFile(c echo.Context) error {
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return err
	}
	name := c.Param("*")
	if err := h.do(c, users.DeleteFiles, name, func(ctx context.Context) error { return folder.Delete(ctx, name) }); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// eraseServerData makes room in a ${serverDir}.
//
//	@Summary     Erase your data of a server
//	@Description It works only while that data is over the quota, and it ends your processes.
//	@ID          bridge:eraseServerData
//	@Tags        User files
//	@Param       name path string true "The server's name"
//	@Success     204 "The data is gone"
//	@Failure     403,404,409,429 {object} Problem
//	@Router      /servers/{name}/data [delete]
func (h Files) eraseServerData(c echo.Context) error {
	caller, server := guard.Caller(c), c.Param("server")
	arguments := rawjson.Build(rawjson.Text("path", ""), rawjson.Text("server", server))
	call := users.EraseData.Call(*caller, arguments,
		func(ctx context.Context) error { return h.Folders.EraseServerDir(ctx, caller, server) })
	if _, err := h.Gateway.Do(c.Request().Context(), call); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
