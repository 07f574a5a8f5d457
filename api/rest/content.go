package rest

import (
	"bytes"
	"strconv"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Content serves the blocks of a call's result as bytes.
type Content struct {
	Jobs    *jobs.Runner
	Gateway *bridge.Gateway
	Files   Files
	// LinkNode is set in a cluster, where it passes the reading of a linked resource to the node of the caller's processes.
	LinkNode echo.MiddlewareFunc
}

// Mount adds the routes.
func (h Content) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	e.Match(getOrHead, "/calls/:id/content/:n", h.callContent, guards.For(guard.Needs{Link: mediaLink, OwnerNode: ownerNode})...)
}

// Media is a block of a result that a page can show.
type Media struct {
	// Its place in the result's content.
	Index int    `json:"index" validate:"required"`
	Type  string `json:"type" validate:"required" enums:"image,audio,resource,resource_link"`
	// What a download is saved as.
	Name     string `json:"name"`
	MimeType string `json:"mime_type" validate:"required"`
	// Signed, for <img src>. It works for an hour, while the call is kept and its credential lasts.
	URL string `json:"url" validate:"required"`
} // @name Media

func mediaLink(c echo.Context) (links.Target, string) {
	return links.Media(c.Param("id"), c.Param("n")), c.QueryParam("signature")
}

// callContent gives one block of a result as bytes.
//
//	@Summary     Get a content block as bytes
//	@ID          bridge:callContent
//	@Tags        Calls
//	@Produce     */*
//	@Param       id path string true "The call's id"
//	@Param       n path int true "The block's place in the content, from 0"
//	@Param       signature query string false "From the call's media, in place of a credential"
//	@Success     200 {file} file "The block, with its own media type"
//	@Failure     404,422,424,429,502,504 {object} Problem
//	@Param       Range header string false "Only these bytes, such as bytes=0-1023"
//	@Success     206 {file} file "The bytes that Range names"
//	@Success     304 "If-None-Match was *"
//	@Failure     412 "If-Match names an ETag, and a block has none"
//	@Failure     416 {string} string "Range is malformed, or lies outside the block"
//	@Router      /calls/{id}/content/{n} [get]
func (h Content) callContent(c echo.Context) error {
	call, err := h.Jobs.Job(c.Request().Context(), guard.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(c.Param("n"))
	if err != nil {
		return fault.New(fault.NotFound, "content blocks are numbered from 0")
	}
	content, err := call.Content(index)
	if err != nil {
		return err
	}
	if content.Link != "" {
		guard.Caller(c).Connection = call.Connection() // the process that made the link may be that connection's
		return h.serveLinked(c, content)
	}
	download{Name: content.Name, MediaType: content.MediaType, Bytes: bytes.NewReader(content.Bytes)}.serve(c)
	return nil
}

// serveLinked gives the file of the caller's folder that a link names, or else reads the resource as the caller.
func (h Content) serveLinked(c echo.Context, link jobs.Content) error {
	folder, err := h.Files.Folders.Of(guard.Caller(c))
	if err == nil && folder.NameOf(link.Link) != "" {
		return h.Files.serveFile(c, folder, folder.NameOf(link.Link))
	}
	read := func(c echo.Context) error { return h.serveResource(c, link) }
	if h.LinkNode == nil {
		return read(c)
	}
	return h.LinkNode(read)(c)
}

func (h Content) serveResource(c echo.Context, link jobs.Content) error {
	read := bridge.NewCall(*guard.Caller(c), mcp.ReadResource, link.Link, rawjson.Object{rawjson.Text("uri", link.Link)})
	read.Sink = guard.PlainSink(c)
	result, err := h.Gateway.Do(c.Request().Context(), read)
	if err != nil {
		return err
	}
	for resource := range rawjson.Elements(result.Fields.Get("contents")) {
		content, err := jobs.DecodeBlock(rawjson.Build(rawjson.Text("type", "resource"), rawjson.Field("resource", resource)))
		if err == nil {
			download{Name: link.Name, MediaType: content.MediaType, Bytes: bytes.NewReader(content.Bytes)}.serve(c)
		}
		return err
	}
	return fault.New(fault.NotFound, "the resource that this block links to is empty")
}
