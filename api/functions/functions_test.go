package functions

import (
	"testing"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

func TestAReplyIsTheValueItself(t *testing.T) {
	const image, link = `{"type":"image","mimeType":"image/png","data":"aA"}`, `{"type":"resource_link","uri":"a:b","name":"b"}`
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":"x"}],"structuredContent":{"a":1}}`:                        `{"a":1}`,
		`{"content":[{"type":"text","text":"{\"a\":1.10}"}]}`:                                         `{"a":1.10}`,
		`{"content":[{"type":"text","text":"007"}]}`:                                                  `"007"`,
		`{"content":[{"type":"text","text":""},{"type":"audio","mimeType":"audio/wav","data":"aA"}]}`: `["","data:audio/wav;base64,aA"]`,
		`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"aA"}}]}`: "" +
			`"data:application/octet-stream;base64,aA"`,
		`{"content":[]}`: `[]`,
		`{"content":[` + image + `],"structuredContent":{"a":1}}`:    `[{"a":1},"data:image/png;base64,aA"]`,
		`{"content":[` + image + `],"structuredContent":{"a":"aA"}}`: `{"a":"aA"}`,
		`{"content":[` + link + `],"structuredContent":{}}`:          `[{},` + link + `]`,
	} {
		if got := string(valueOf(mcp.NewResult([]byte(result)))); got != want {
			t.Errorf("%s gives %s", result, got)
		}
	}
}

func TestATextIsParsedOnlyIfAReaderGetsItBack(t *testing.T) {
	for text, isParsed := range map[string]bool{
		"42": true, "-0.5": true, "true": true, "[1e5]": true,
		"1e5": false, "12345678901234567890123": false, "9007199254740993": false, "1.10": false, "-0": false, "1e999": false, `"a"`: false,
	} {
		want := string(rawjson.Quote(text))
		if isParsed {
			want = text
		}
		if got := string(valueOf(mcp.ToolResult(text, false))); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
