package mcp

import (
	"slices"
	"strings"

	"mcpbridge/bridge/wire/rawjson"
)

// Values of resultType other than "complete".
const (
	TypeInputRequired = "input_required"
	TypeTask          = "task"
)

// Result is a result as its server wrote it, with its members at hand.
type Result struct {
	Raw    []byte
	Fields rawjson.Object
}

// NewResult wraps a result object.
func NewResult(raw []byte) Result { return Result{Raw: raw, Fields: rawjson.Split(raw)} }

// Type returns resultType, which handshake revisions leave out.
func (r Result) Type() string { return r.Fields.Text("resultType") }

// IsError reports whether a tool said that it failed.
func (r Result) IsError() bool { return MeansTrue(r.Fields.Get("isError")) }

// MeansTrue also takes the "true" and the 1 of a sloppy server, whose failure must not pass for a success.
func MeansTrue(value []byte) bool {
	return rawjson.IsTrue(value) || string(value) == "1" || strings.EqualFold(rawjson.String(value), "true")
}

// Texts returns the text of each text block.
func (r Result) Texts() []string {
	var texts []string
	for block := range rawjson.Elements(r.Fields.Get("content")) {
		if fields := rawjson.Split(block); fields.Text("type") == "text" {
			texts = append(texts, fields.Text("text"))
		}
	}
	return texts
}

// Data returns the structured content, or a lone text block that is JSON, or nil.
func (r Result) Data() []byte {
	if structured := r.Fields.Get("structuredContent"); !rawjson.Absent(structured) {
		return structured
	}
	blocks := len(slices.Collect(rawjson.Elements(r.Fields.Get("content"))))
	if texts := r.Texts(); blocks == 1 && len(texts) == 1 {
		if text, valid := rawjson.ValidUnicode([]byte(texts[0])); valid {
			return text
		}
	}
	return nil
}

// TextContent encodes a content list of one text block.
func TextContent(text string) []byte { return rawjson.Array([][]byte{textBlock(text)}) }

func textBlock(text string) []byte {
	return rawjson.Build(rawjson.Text("type", "text"), rawjson.Text("text", text))
}

// ToolResult makes a tool's result from one text.
func ToolResult(text string, isError bool) Result {
	return NewResult(rawjson.Build(rawjson.Field("content", TextContent(text)), rawjson.Field("isError", rawjson.Marshal(isError))))
}

// DataResult makes a tool's result from a JSON object, as structured content and as text.
func DataResult(object []byte) Result {
	return NewResult(rawjson.Build(rawjson.Field("content", TextContent(string(object))), rawjson.Field("structuredContent", object)))
}
