// Package openapi builds the OpenAPI 3.1 document: the fixed routes, and one operation for each tool.
package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
	"mcpbridge/docs/swagger"
)

// Options describe the bridge that serves the document.
type Options struct {
	// Version is the bridge's own. PublicURL may be empty, which makes the server's URL relative.
	Version, PublicURL string
	// Auth says whether callers need a credential.
	Auth   bool
	Tenant Tenant
	// Unavailable is the JSON list of the servers whose tools are missing, or is empty.
	Unavailable string
}

// Tool is one tool under its exposed name. Definition is its MCP definition, as JSON.
type Tool struct {
	Name, Server string
	Definition   []byte
}

// Build gives the document as JSON. It fails only if the embedded fixed routes are damaged: what
// cannot be read of a tool's definition is left open.
func Build(o Options, tools []Tool) ([]byte, error) {
	document, err := jsontree.Parse([]byte(swagger.Document()))
	if err != nil {
		return nil, fmt.Errorf("reading the fixed routes: %w", err)
	}
	generic := document.Get("paths", "/tools/{name}", "post")
	if generic == nil {
		return nil, errors.New("the fixed routes lack POST /tools/{name}: run go generate ./docs/swagger")
	}
	describe(document, o)
	addHeaders(document, o.Tenant)
	b := newBuilder(document, generic)

	paths := jsontree.Object()
	taken := map[string]bool{}
	for _, fixed := range document.Get("paths").Fields() {
		taken[fixed.Name] = true
	}
	for _, tool := range tools {
		if path := "/tools/" + url.PathEscape(tool.Name); !taken[path] {
			taken[path] = true
			paths.Add(path, jsontree.Object(jsontree.Field("post", b.operation(tool, b.success))).Finished())
		}
	}
	document.Set("x-tool-count", jsontree.Literal(strconv.Itoa(len(paths.Members))))
	if o.Unavailable != "" {
		document.Set("x-unavailable", jsontree.Literal(o.Unavailable))
	}
	document.Set("paths", jsontree.Object(slices.Concat(paths.Members, document.Get("paths").Fields())...))
	document.Set("tags", jsontree.Array(slices.Concat(b.tags, document.Get("tags").List())...))
	return document.AppendTo(nil), nil
}

// describe fits the fixed routes to this bridge.
func describe(document *jsontree.Node, o Options) {
	if o.Version != "" {
		document.Child("info").Set("version", jsontree.String(o.Version))
	}
	// "." is the folder that the document came from, whatever prefix a proxy has put before it.
	server := cmp.Or(strings.TrimRight(o.PublicURL, "/"), ".")
	document.Set("servers", jsontree.Array(jsontree.Object(jsontree.Field("url", jsontree.String(server)))))
	if o.Auth {
		return
	}
	document.Set("security", jsontree.Array())
	document.Child("components").Remove("securitySchemes")
	document.Child("components").Child("responses").Remove("Unauthorized")
	for _, path := range document.Get("paths").Fields() {
		for _, operation := range path.Value.Fields() {
			operation.Value.Remove("security")
			operation.Value.Get("responses").Remove("401")
		}
	}
}
