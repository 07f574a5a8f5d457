package openapi

import (
	"strings"
	"testing"
)

func TestOperationsAskForTheOrgAndTheUserOnlyWhereTheyCount(t *testing.T) {
	document := build(t, Options{Auth: true, Tenant: Tenant{Enabled: true, Org: "acme", Service: true}}, Tool{Name: "t"})
	same(t, document.Get("components", "parameters", "X-Org-Id", "example"), `"acme"`)
	same(t, document.Get("paths", "/tools/t", "post", "parameters").Items[1], `{"$ref":"#/components/parameters/X-On-Behalf-Of-User-Id"}`)
	same(t, document.Get("paths", "/prompts", "get", "parameters").Items[0].Get("required"), "true")
	same(t, document.Get("paths", "/calls", "get", "parameters").Items[0].Get("required"), "false")
	for what, c := range map[string][2]string{
		"/health":       {jsonOf(document.Get("paths", "/health")), "X-Org-Id"},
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
		same(t, build(t, Options{}).Get("paths", path, "get", "parameters").Items[0].Get("name"), `"X-MCP-Tools"`)
	}
}
