package rest_test

import (
	"fmt"
	"strings"
	"testing"

	"mcpbridge/bridge/servers/servertest"
)

func TestAFunctionsSloppyResultIsNotLost(t *testing.T) {
	const image = `{"type":"image","data":"data:image/png;base64,aA"}`
	for _, c := range []struct{ result, value, inText string }{
		{`{"content":"done"}`, `"done"`, `"text":"done"`},
		{`{"content":{"type":"text","text":"done"}}`, `"done"`, `"text":"done"`},
		{`{"content":[null,{"type":"text"}]}`, `""`, `"is_error":false`},
		{`{"content":[` + image + `]}`, `"data:image/png;base64,aA"`, `"is_error":false`},
		{`{"content":[{"type":"video"}],"structuredContent":{}}`, `[{},{"type":"video"}]`, "video"},
		{`{"content":"broke","isError":"true"}`, "", `"is_error":true`},
	} {
		run(t, "", "", func(r *rig) {
			r.withTool(`{"name":"t","inputSchema":{"type":"object"}}`, servertest.Returns(c.result))
			reply := r.ann("").Do("POST", "/functions/a__t", "{}")
			if c.value == "" {
				equal(t, c.result, reply.Text("code")+" "+reply.Text("detail"), "tool_error broke")
			} else {
				equal(t, c.result, reply.Body(), c.value)
			}
			r.ann("").Do("POST", "/functions/a__t?maxLength=999", "{}").Want(200, c.inText)
		})
	}
}

func TestASearchGivesOnlyTheToolsThatFitMaxLength(t *testing.T) {
	run(t, "", "toolSearch: {enabled: true}", func(r *rig) {
		for i := range 4 {
			const definition = `{"name":"t%d","description":"weather %s","inputSchema":{"type":"object"}}`
			r.withTool(fmt.Sprintf(definition, i, strings.Repeat("x", 300)), servertest.Echo)
		}
		search := func(length string) string {
			return r.ann("").Do("POST", "/functions/search_tools?maxLength="+length, `{"query":"weather"}`).Want(200).Text("text")
		}
		equal(t, "in 1000 characters", strings.Count(search("1000"), "weather"), 2)
		equal(t, "in too few for any", strings.Count(search("10"), "weather"), 1)
	})
}

func TestARenamedArgumentMeetsRulesFilesAndKeysUnderItsOwnName(t *testing.T) {
	const settings = "toolSearch: {enabled: true}\n" +
		`policy: [{name: few, when: '"$top" in args && args["$top"] > 5', effect: deny}]`
	run(t, "", settings, func(r *rig) {
		r.withTool(`{"name":"t","inputSchema":{"type":"object","properties":{"$top":{"type":"integer"},
			"@scan":{"type":"string","contentEncoding":"base64"}}}}`, servertest.Echo)
		ann := r.ann("")
		ann.Do("PUT", "/files/a.txt", "hi").Want(201)
		ann.Do("POST", "/functions/a__t", `{"_top":"9"}`).Want(403, "denied")
		ann.Do("POST", "/functions/call_tool", `{"name":"a__t","arguments":{"_top":9}}`).Want(403, "denied")
		r.wantNot(ann.Do("POST", "/functions/a__t", `{"_top":1,"_top":9}`).Body(), `"$top":9`)
		r.wantNot(ann.Do("POST", "/functions/a__t", `{"_top":1,"$TOP":9}`).Body(), `"$TOP":9`)
		for _, arguments := range []string{`{"_top":1,"_scan":"upload:a.txt"}`, `{"$top":1,"@scan":"upload:a.txt"}`} {
			ann.Do("POST", "/functions/a__t", arguments, "Idempotency-Key: k").Want(200, `{"$top":1,"@scan":"aGk="}`)
		}
		equal(t, "runs", r.runsOfA(), 1)
	})
}
