package openapi

import (
	"slices"
	"strconv"
	"strings"
)

// Tenant is what the document's reader must send when the bridge serves several organisations.
type Tenant struct {
	Enabled bool
	// Org is the reader's organisation, if it is known.
	Org string
	// Service says that the reader acts for users.
	Service bool
}

// addHeaders adds the headers that the bridge reads before any route does. Tools inherit those of the generic operation.
func addHeaders(document *node, tenant Tenant) {
	if tenant.Enabled {
		document.set("x-org", text(tenant.Org)) // the pages ask for one when it is empty
	}
	for _, path := range document.get("paths").fields() {
		for _, operation := range path.value.fields() {
			headers := tenant.headers(path.name)
			if path.name == "/tools" || path.name == "/tools/list" || operation.name == "post" && strings.HasSuffix(path.name, "/mcp") {
				const description = "Tool names, separated by commas. It narrows this request to them, and never adds one."
				headers = append(headers, header("X-MCP-Tools", description, false, ""))
			}
			if len(headers) > 0 {
				operation.value.set("parameters", array(slices.Concat(headers, operation.value.get("parameters").list())...))
			}
		}
	}
}

func (t Tenant) headers(path string) []*node {
	first, _, _ := strings.Cut(path[1:], "/")
	required := slices.Contains([]string{"tools", "resources", "prompts", "completions", "mcp", "files", "accounts", "functions"}, first) ||
		path == "/servers/{name}/mcp" || path == "/servers/{name}/data"
	// Calls and streams are found only under the organisation and the user that made them.
	if !t.Enabled || !required && first != "calls" && first != "events" {
		return nil
	}
	headers := []*node{header("X-Org-Id", "The organisation. The credential must belong to it.", required, t.Org)}
	if t.Service {
		headers = append(headers, header("X-On-Behalf-Of-User-Id", "The user for whom this service acts.", required, ""))
	}
	return headers
}

func header(name, description string, required bool, value string) *node {
	schema := object(member{"type", text("string")})
	parameter := object(member{"name", text(name)}, member{"in", text("header")}, member{"description", text(description)},
		member{"required", literal(strconv.FormatBool(required))}, member{"schema", schema})
	if value != "" {
		parameter.add("example", text(value)) // Swagger UI fills it in; a default would claim that the header may be left out
	}
	return parameter
}
