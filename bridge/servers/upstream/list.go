package upstream

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxListPages = 10_000
	maxListItems = 100_000
	maxListBytes = 256 << 20
)

// List returns the items under field from every page of a list method.
// A method that the server lacks lists nothing.
func List(ctx context.Context, c *Conn, method, field string) ([][]byte, error) {
	var items [][]byte
	var firstPage []byte
	request := &Request{Method: method}
	seen := map[string]bool{}
	size := 0
	for {
		page, err := c.Do(ctx, request)
		listed := rawjson.Get(page, field)
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		// An empty cursor is a cursor, yet many servers mean the end by it. They then refuse it, or start again.
		wasEnd := string(request.Params.Get("cursor")) == `""` && (refused || bytes.Equal(listed, firstPage))
		if wasEnd || refused && refusal.Code == jsonrpc.CodeMethodNotFound {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		if len(seen) == 0 {
			firstPage = listed
		}
		items = slices.AppendSeq(items, rawjson.Elements(listed))
		size += len(page)
		cursor := rawjson.Get(page, "nextCursor")
		if !rawjson.IsString(cursor) {
			return items, nil
		}
		if seen[string(cursor)] || len(seen) >= maxListPages || len(items) >= maxListItems || size > maxListBytes {
			c.options.Log.Warn("stopped reading a list that does not end", "method", method, "pages", len(seen)+1, "items", len(items))
			return items, nil
		}
		seen[string(cursor)] = true
		request.Params = rawjson.Object{rawjson.Field("cursor", cursor)}
	}
}
