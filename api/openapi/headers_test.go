package openapi

import (
	"strings"
	"testing"
)

func TestOperationsAskForTheOrgAndTheUserOnlyWhereTheyCount(t *testing.T) {
	document := build(t, Options{Auth: true, Tenant: Tenant{Enabled: true, Org: "acme", Service: true}}, Tool{Name: "t"})
	same(t, document.get("components", "parameters", "X-Org-Id", "example"), `"acme"`)
	same(t, document.get("paths", "/tools/t", "post", "parameters").items[1], `{"$ref":"#/components/parameters/X-On-Behalf-Of-User-Id"}`)
	same(t, document.get("paths", "/prompts", "get", "parameters").items[0].get("required"), "true")
	same(t, document.get("paths", "/calls", "get", "parameters").items[0].get("required"), "false")
	for what, c := range map[string][2]string{
		"/health":       {jsonOf(document.get("paths", "/health")), "X-Org-Id"},
		"a plain key":   {jsonOf(build(t, Options{Tenant: Tenant{Enabled: true}})), `"name":"X-On-Behalf-Of-User-Id"`},
		"one org alone": {jsonOf(build(t, Options{})), `"name":"X-Org-Id"`},
	} {
		if strings.Contains(c[0], c[1]) {
			t.Errorf("%s asks for %s", what, c[1])
		}
	}
}

func TestTheListsDocumentNarrowing(t *testing.T) {
	for _, path := range []string{"/tools", "/tools/list"} {
		same(t, build(t, Options{}).get("paths", path, "get", "parameters").items[0].get("name"), `"X-MCP-Tools"`)
	}
}
