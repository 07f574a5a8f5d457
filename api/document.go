package api

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"mcpbridge/api/httpio"
)

// document is a JSON reply that is built once for each change, with its ETag.
type document struct {
	body []byte
	etag string
}

func newDocument(body []byte) *document {
	digest := sha256.Sum256(body)
	return &document{body: body, etag: `"` + hex.EncodeToString(digest[:12]) + `"`}
}

func (r *request) replyCached(d *document) error {
	header := r.Response().Header()
	header.Set("ETag", d.etag)
	header.Set("Cache-Control", "private, no-cache")
	if held := r.Request().Header.Get("If-None-Match"); held == "*" || strings.Contains(held, d.etag) {
		return r.NoContent(http.StatusNotModified)
	}
	httpio.Reply(r.Response(), http.StatusOK, httpio.JSON, d.body) // all who ask share its bytes, so it needs no room
	return nil
}
