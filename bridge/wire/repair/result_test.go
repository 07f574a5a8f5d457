package repair

import (
	"cmp"
	"testing"

	"mcpbridge/bridge/wire/mcp"
)

func TestResultMendsAToolsBlocksAndLeavesSoundOnesAsTheyAre(t *testing.T) {
	for given, want := range map[string]string{
		`{ "type":"text", "text":"a", "x":1.10 }`:                  ``,
		`{"type":"image","data":"aA","mimeType":"image\/png"}`:     ``,
		`{"type":"resource","resource":{"uri":"a:b","blob":"aA"}}`: ``,
		`{"type":"text"}`:                     `{"type":"text","text":""}`,
		`{"text":{"a":1},"annotations":null}`: `{"text":"{\"a\":1}","type":"text"}`,
		`"a"`:                                 `{"type":"text","text":"a"}`,
		`{"type":"text","value":"a"}`:         `{"type":"text","text":"{\"type\":\"text\",\"value\":\"a\"}"}`,
		`{"type":"json","json":1}`:            `{"type":"text","text":"{\"type\":\"json\",\"json\":1}"}`,
		`{"type":"image","data":"data:image/png;base64,aA"}`:           `{"type":"image","data":"aA","mimeType":"image/png"}`,
		`{"type":"resource_link","uri":"a:b","size":null}`:             `{"type":"resource_link","uri":"a:b","name":"a:b"}`,
		`{"type":"resource","resource":{"uri":"a:b","mimeType":null}}`: `{"type":"resource","resource":{"uri":"a:b","text":""}}`,
	} {
		got := Result(mcp.CallTool, mcp.NewResult([]byte(`{"content":[`+given+`]}`)))
		if string(got.Raw) != `{"content":[`+cmp.Or(want, given)+`]}` {
			t.Errorf("%s became %s", given, got.Raw)
		}
	}
}

func TestResultMendsTheShapeOfEachKind(t *testing.T) {
	for _, c := range [][3]string{
		{mcp.CallTool, `{"isError":"true","_meta":null}`, `{"isError":true,"content":[]}`},
		{mcp.CallTool, `{"content":"a","isError":null}`, `{"content":[{"type":"text","text":"a"}]}`},
		{mcp.CallTool, `{"content":null}`, `{"content":[]}`},
		{mcp.CallTool, `{"task":{"taskId":"1"}}`, ``},
		{mcp.CallTool, `{"resultType":"input_required"}`, ``},
		{mcp.GetPrompt, `{"messages":[{"role":"system","content":"a"}]}`,
			`{"messages":[{"role":"user","content":{"type":"text","text":"a"}}]}`},
		{mcp.ReadResource, `{"contents":{"uri":"a:b","text":null,"blob":"aA"}}`, `{"contents":[{"uri":"a:b","blob":"aA"}]}`},
	} {
		if got := Result(c[0], mcp.NewResult([]byte(c[1]))); string(got.Raw) != cmp.Or(c[2], c[1]) {
			t.Errorf("%s became %s", c[1], got.Raw)
		}
	}
}
