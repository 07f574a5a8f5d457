package rest

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const fileLinkTTL = time.Hour

// Files serves the caller's own folder.
type Files struct {
	Folders   *users.Folders
	Gateway   *bridge.Gateway
	Links     *links.Links
	PublicURL string
}

// Mount adds the routes.
func (h Files) Mount(e *echo.Echo, guards *guard.Guards) {
	guarded := guards.For(guard.Needs{Org: true})
	upload := append(guards.For(guard.Needs{Org: true}), guard.Check(guard.StreamBody))
	e.Match(getOrHead, "/files", h.listFiles, guarded...)
	e.POST("/files", h.postFiles, upload...)
	e.Match(getOrHead, "/files/*", h.getFile, guards.For(guard.Needs{Org: true, Link: fileLink})...)
	e.PUT("/files/*", h.putFile, upload...)
	e.DELETE("/files/*", h.deleteFile, guarded...)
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
	// Signed, so it needs no credential. It works for an hour.
	URL string `json:"url" validate:"required"`
} // @name File

// FileList is several of them.
type FileList struct {
	Files []StoredFile `json:"files" validate:"required"`
} // @name FileList

// do takes an operation on a file, or with "" on the whole folder, through the gates.
func (h Files) do(c echo.Context, operation bridge.Operation, name string, run func(context.Context) error) error {
	call := operation.Call(*guard.Caller(c), rawjson.Build(rawjson.Text("path", name)), run)
	_, err := h.Gateway.Do(c.Request().Context(), call)
	return err
}

func (h Files) describe(c echo.Context, stored []files.File) (list FileList) {
	principal := guard.Caller(c).Principal
	sign := h.Links.Signer(c.Request().Context(), principal.Owner(), principal.Grant, fileLinkTTL)
	for _, file := range stored {
		signature := sign(links.File(file.Name))
		link := url.URL{Path: "/files/" + file.Name, RawQuery: "signature=" + signature}
		list.Files = append(list.Files, StoredFile{file.Name, file.Size, typeOf(file.Name), file.Path, h.PublicURL + link.String()})
	}
	return list
}

func typeOf(name string) string {
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(name)), ";")
	return cmp.Or(mediaType, "application/octet-stream")
}

func fileLink(c echo.Context) (links.Target, string) {
	return links.File(c.Param("*")), c.QueryParam("signature")
}

// listFiles lists the caller's folder.
//
//	@Summary     List your files
//	@Description You have a folder if one of your servers has `${userDir}` in its settings.
//	@ID          bridge:listFiles
//	@Tags        User files
//	@Success     200 {object} FileList
//	@Failure     403,404,413,429 {object} Problem
//	@Router      /files [get]
func (h Files) listFiles(c echo.Context) error {
	folder, err := h.Folders.Of(guard.Caller(c))
	if err != nil {
		return err
	}
	var stored []files.File
	err = h.do(c, users.ReadFiles, "", func(context.Context) (err error) {
		stored, err = folder.List()
		return err
	})
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(h.describe(c, stored)))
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
	download{Name: path.Base(name), MediaType: typeOf(name), Modified: file.Modified, Bytes: opened}.serve(c)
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
	if requested, _, _ := strings.Cut(c.Request().RequestURI, "?"); strings.HasSuffix(requested, "/") { // the router has dropped it
		return fault.New(fault.BadRequest, "a file's name cannot end in a slash: a folder is made with its first file")
	}
	list, err := h.upload(c, incoming{c.Param("*"), c.Request().Body}, func() (incoming, error) { return incoming{}, nil })
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusCreated, rawjson.Marshal(list.Files[0]))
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
		err = http.ErrMissingFile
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
	if err := h.do(c, users.DeleteFiles, name, func(context.Context) error { return folder.Delete(name) }); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
