package fault

import (
	"cmp"
	"strings"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/repair"
)

// OfTool returns the failure that a tool reported in its result, or nil.
func OfTool(result mcp.Result) *Error {
	if !result.IsError() {
		return nil
	}
	texts := repair.Result(mcp.CallTool, result).Texts()
	failure := New(ToolError, "%.1000s", strings.Join(texts, "\n"))
	failure.Detail = cmp.Or(failure.Detail, "the tool reported an error")
	failure.Result = result.Raw
	return failure
}
