package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// withOutsidePackages is the variable by which Python finds those of e2e/tools/outside.txt.
func withOutsidePackages(t *testing.T) string {
	return "PYTHONPATH=" + filepath.Dir(h.Installed(t, ".tools/outside/.installed"))
}

func TestOpenWebUIGetsTheToolsAndTheirValues(t *testing.T) {
	t.Parallel()
	const odd = `[{"name":"pick.one","inputSchema":{"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{}}}]}},
		{"name":"docs"}]`
	b := h.Serve(t, M{"mcpServers": M{
		"awslabs.core": h.Server(h.Fault(t, "-tools", odd), M{"allow": []string{"pick.one", "docs", "fail"}}),
		"demo":         h.Server([]string{h.Binary(t), "demo-server"}),
	}}, "--auth-token", userToken)
	b.As(userToken).WaitState("demo", "ready")
	b.As(userToken).WaitState("awslabs.core", "ready")
	b.WaitLog(b.URL + "/functions")
	b.Get("/functions/openapi.json").Want(401)
	openWebUI := func(base string, calls ...[]any) h.Value {
		script, source := h.Root("e2e", "tools", "open-webui.py"), h.Installed(t, ".tools/outside/open_webui/utils/tools.py")
		return h.Exec(t, h.Python(t, "python", script, source, b.URL+base, userToken, h.JSON(t, calls)), withOutsidePackages(t)).
			Want(0).JSON()
	}

	dotted := b.As(userToken).Get("/functions?format=anthropic").Want(200).Str("1.name")
	seen := openWebUI("/functions",
		[]any{"demo__word_count", M{"text": 12}}, []any{"demo__countdown", M{"steps": "2", "seconds": "0"}},
		[]any{"demo__draw_image", M{}}, []any{dotted, M{"a": "1"}}, []any{"awslabs_core__fail", M{}})
	names := seen.At("functions").Pluck("name")
	wantEqual(t, "functions", len(names), 8)
	for _, name := range names {
		wantEqual(t, name+" is a function's name", regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name), true)
	}
	seen.At("functions").Find("name", dotted).Is("parameters.properties", M{"a": M{"type": "integer"}, "b": M{}})
	seen.Is("values.0.words", 1).Omits("values.1.error").Is("values.3", "pick.one")
	h.Contains(t, seen.At("values.2").Raw, `"data:image/png;base64,`)
	h.Contains(t, seen.Str("values.4.error"), "424", "it went wrong")

	alone := openWebUI("/servers/awslabs.core/functions", []any{"docs", M{}}).Is("values", []string{"docs"})
	h.Contains(t, alone.Str("functions.1.name"), "pick_one_")
	b.As(userToken).Get("/servers/demo/functions").Is("0.type", "function").Has("0.function.parameters.properties")
	b.As(userToken).Get("/functions?format=other").Problem(400, "bad_request", "anthropic")
	b.As(userToken).Post("/functions/demo__greet", nil).Problem(424, "tool_error", "has to ask a question")
}

func TestGatesSeeAFunctionsArgumentsAsTheyAreSent(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, M{"policy": []M{{"name": "few", "when": "has(args.steps) && args.steps == 7"}}}, "--demo")
	b.Post("/functions/countdown", M{"steps": "7"}).Problem(403, "denied").Is("rule", "few")
	b.Post("/functions/countdown", M{"steps": "seven"}).Problem(422, "invalid_arguments")
	b.Post("/tools/countdown", M{"steps": "1"}).Problem(422, "invalid_arguments")
	b.Post("/functions/nothing", nil).Problem(404, "unknown_tool")
}

func TestAwkwardSchemasReachEveryProviderAndTheirArgumentsComeBack(t *testing.T) {
	t.Parallel()
	const tools = `[{"name":"odata","inputSchema":{"type":"object","$defs":{"n":{"type":"integer"}},"properties":{
		"$top":{"$ref":"#/$defs/n","description":"How many"},"any":{"type":"array","items":true}}}}]`
	b := h.Serve(t, M{
		"mcpServers": M{"1st": h.Server(h.Fault(t, "-tools", tools), M{"allow": []string{"odata", "echo"}})},
		"policy":     []M{{"name": "own-name", "when": `!("$top" in args) || args["$top"] != 3`}},
	})
	want := M{"_top": M{"type": "integer", "description": "How many"}, "any": M{"type": "array", "items": M{}}}
	for format, path := range map[string]string{
		"openai": "function.parameters", "responses": "parameters", "anthropic": "input_schema", "gemini": "parametersJsonSchema",
	} {
		b.Get("/functions?q=odata&format="+format).Want(200).Is("0."+path+".properties", want).Omits("1")
	}
	name := b.Get("/functions?q=odata&format=responses").Is("0.strict", false).Str("0.name")
	h.Contains(t, name, "_1st__odata")
	script, source := h.Root("e2e", "tools", "open-webui.py"), h.Installed(t, ".tools/outside/open_webui/utils/tools.py")
	calls := h.JSON(t, [][]any{{name, M{"_top": "3"}}})
	seen := h.Exec(t, h.Python(t, "python", script, source, b.URL+"/functions", "", calls), withOutsidePackages(t)).Want(0).JSON()
	seen.Is("values.0", "odata").At("functions").Find("name", name).Is("parameters.properties", want)
}

func TestToolSearchKeepsAModelsListShort(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, M{"toolSearch": M{"enabled": true, "alwaysVisible": []string{"echo"}}}, "--demo")
	wantEqual(t, "functions", strings.Join(b.Get("/functions?format=anthropic").Pluck("name"), " "), "search_tools call_tool echo")
	b.Get("/functions/openapi.json").Is("x-tool-count", 3)
	b.Post("/functions/search_tools", M{"query": "count words"}).Want(200).Is("tools.0.name", "word_count")
	h.Contains(t, b.Post("/functions/search_tools?maxLength=9000", M{"query": "count words"}).Str("text"), "word_count")
	b.Post("/functions/call_tool", M{"name": "word_count", "arguments": M{"text": 12}}).Want(200).Is("words", 1)
}
