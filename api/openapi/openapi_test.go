package openapi

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"mcpbridge/bridge/wire/jsontree"
)

func same(t *testing.T, n *jsontree.Node, want string) {
	t.Helper()
	if got := jsonOf(n); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachToolIsAnOperationBeforeTheFixedRoutes(t *testing.T) {
	document := build(t, Options{Version: "1.2.3"},
		Tool{Name: "defs", Server: "files", Definition: awkwardTools(t)[0].definition})
	same(t, document.Get("info", "version"), `"1.2.3"`)
	same(t, document.Get("tags").Items[0].Get("name"), `"files"`)
	first := document.Get("paths").Members[0]
	operation := first.Value.Get("post")
	same(t, jsontree.String(first.Name), `"/tools/defs"`)
	same(t, operation.Get("operationId"), `"defs"`)
	same(t, operation.Get("responses", "default", "$ref"), `"#/components/responses/Failure"`)
	parameters := jsonOf(operation.Get("parameters"))
	if !strings.Contains(parameters, "/X-Connection-Id") || strings.Contains(parameters, "path") {
		t.Errorf("parameters: %s", parameters)
	}
	result := validator(t, document, operation.Get("responses", "200", "content", "application/json", "schema"))
	must(t, result(`{"content":[],"structuredContent":{"a":1}}`))
	if result(`{"content":[],"structuredContent":{"a":""}}`) == nil {
		t.Error("the output schema does not apply")
	}
}

func TestNamesNeverCollideWithTheFixedRoutes(t *testing.T) {
	fixed := build(t, Options{})
	for _, path := range fixed.Get("paths").Members {
		for _, operation := range path.Value.Members {
			if id := operation.Value.Get("operationId").Text(); regexp.MustCompile(`^[\w.-]*$`).MatchString(id) {
				t.Errorf("a tool could be named %q", id)
			}
		}
	}
	tag := fixed.Get("tags").Items[0].Get("name").Text()
	document := build(t, Options{}, Tool{Name: "t", Server: tag})
	same(t, document.Get("paths", "/tools/t", "post", "tags"), `["`+tag+` (server)"]`)
}

func TestTheServerURLIsRelativeUnlessOneIsGiven(t *testing.T) {
	same(t, build(t, Options{}).Get("servers"), `[{"url":"."}]`)
	same(t, build(t, Options{PublicURL: "https://example.com/tools/"}).Get("servers"), `[{"url":"https://example.com/tools"}]`)
}

func TestSecurityFollowsAuth(t *testing.T) {
	on := build(t, Options{Auth: true}, Tool{Name: "t"})
	same(t, on.Get("paths", "/tools/t", "post", "security"), `[{"BearerAuth":[]},{"ApiKeyAuth":[]}]`)
	same(t, on.Get("paths", "/health", "get", "security"), `[]`)
	same(t, on.Get("components", "securitySchemes", "BearerAuth", "scheme"), `"bearer"`)
	if off := jsonOf(build(t, Options{}, Tool{Name: "t"})); strings.Contains(off, "BearerAuth") || strings.Contains(off, `"401"`) {
		t.Error("with auth off, the document asks for a credential")
	}
}

func TestAnUnreadableToolIsLeftOpen(t *testing.T) {
	for _, definition := range []string{``, `{"inputSchema":`, `[]`, `{"inputSchema":7}`, strings.Repeat(`{"inputSchema":`, 5000)} {
		document := build(t, Options{}, Tool{Name: "bad", Definition: []byte(definition)},
			Tool{Name: "good", Definition: []byte(`{"description":"\ud800","inputSchema":{"title":"a","maximum":1.10,"title":"b"}}`)})
		same(t, body(document, "bad").Get("schema"), `{"type":"object"}`)
		same(t, body(document, "good").Get("schema"), `{"title":"b","maximum":1.10}`)
	}
}

func BenchmarkBuild(b *testing.B) {
	awkward := awkwardTools(b)
	for _, count := range []int{1_000, 10_000} {
		tools := make([]Tool, count)
		for i := range tools {
			tools[i] = Tool{Name: fmt.Sprint("t", i), Server: fmt.Sprint("s", i/10), Definition: awkward[i%len(awkward)].definition}
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				_, err := Build(Options{Auth: true}, tools)
				must(b, err)
			}
		})
	}
}
