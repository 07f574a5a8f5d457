package functions

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/bridge/wire/repair"
)

// valueOf gives a result's one part, or else a list of its parts. Structured content stands for the text blocks.
func valueOf(result mcp.Result) []byte {
	var values [][]byte
	structured := result.Fields.Get("structuredContent")
	isStructured := !rawjson.Absent(structured)
	if isStructured {
		values = append(values, structured)
	}
	for _, block := range repair.Blocks(result.Fields.Get("content")) {
		fields := rawjson.Split(block)
		if !isStructured || !isRepeatOf(structured, fields) {
			values = append(values, blockValue(block, payloadOf(fields)))
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return rawjson.Array(values)
}

func payloadOf(block rawjson.Object) rawjson.Object {
	if block.Text("type") == "resource" {
		return rawjson.Split(block.Get("resource"))
	}
	return block
}

func isRepeatOf(structured []byte, block rawjson.Object) bool {
	if block.Text("type") == "text" {
		return true
	}
	for _, name := range []string{"data", "blob", "text", "uri"} {
		if content := payloadOf(block).Get(name); content != nil {
			return bytes.Contains(structured, content)
		}
	}
	return false
}

func blockValue(block []byte, payload rawjson.Object) []byte {
	if text := payload.Get("text"); rawjson.IsString(text) {
		if parsed, valid := rawjson.ValidUnicode([]byte(rawjson.String(text))); valid && survivesParsing(parsed) {
			return parsed
		}
		return text
	}
	if data := cmp.Or(payload.Text("data"), payload.Text("blob")); data != "" {
		return rawjson.Quote("data:" + cmp.Or(payload.Text("mimeType"), "application/octet-stream") + ";base64," + data)
	}
	return block
}

// survivesParsing is false for a text that is JSON by chance, and that a reader would get back altered, such as 1e5, 1.10 or "a".
func survivesParsing(text []byte) bool {
	text = bytes.TrimSpace(text)
	if !rawjson.IsNumber(text) {
		return !rawjson.IsString(text)
	}
	number, isFinite := rawjson.Number(text)
	isSafe := isFinite && math.Abs(number) < 1<<53 && string(text) != "-0"
	return isSafe && strconv.FormatFloat(number, 'f', -1, 64) == string(text)
}
