package repair

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

var (
	optional = Members{
		"_meta": Object, "annotations": Annotations, "icons": Icons, "size": Size,
		"mimeType": String, "title": String, "description": String,
	}
	toolResult     = Members{"_meta": Object, "content": content, "isError": truth}
	promptResult   = Members{"_meta": Object, "description": String, "messages": listOrOne(message)}
	resourceResult = Members{"_meta": Object, "contents": listOrOne(resource)}
)

// Result returns a result that the official clients accept, which is the very same if that was sound.
func Result(method string, result mcp.Result) mcp.Result {
	if result.Type() == mcp.TypeTask || method == mcp.GetTask {
		return mendTask(result)
	}
	if result.Type() == mcp.TypeInputRequired || result.Fields.Get("task") != nil {
		return result
	}
	switch method {
	case mcp.CallTool, mcp.TaskResult:
		return mendResult(result, toolResult, "content")
	case mcp.GetPrompt:
		return mendResult(result, promptResult, "messages")
	case mcp.ReadResource:
		return mendResult(result, resourceResult, "contents")
	}
	return result
}

// mendTask mends the tool's result that a completed task of the stateless revision holds.
func mendTask(task mcp.Result) mcp.Result {
	held := task.Fields.Get("result")
	if !rawjson.IsObject(held) {
		return task
	}
	mended := mendResult(mcp.NewResult(held), toolResult, "content")
	if bytes.Equal(mended.Raw, held) {
		return task
	}
	return mcp.NewResult(task.Fields.With("result", mended.Raw).Bytes())
}

func mendResult(result mcp.Result, known Members, list string) mcp.Result {
	fields := slices.Clone(result.Fields)
	changed := known.mend(fields)
	if fields.Get(list) == nil {
		fields, changed = fields.With(list, []byte("[]")), true
	}
	if !changed {
		return result
	}
	return mcp.NewResult(fields.Bytes())
}

// listOrOne takes a lone item for a list of it.
func listOrOne(mend Mender) Mender {
	list := ListOf(mend)
	return func(value []byte) []byte {
		if rawjson.IsArray(value) {
			return list(value)
		}
		return list(rawjson.Array([][]byte{value}))
	}
}

var content = listOrOne(block)

func truth(value []byte) []byte {
	if mcp.MeansTrue(value) {
		return []byte("true")
	}
	return Boolean(value)
}

// Blocks yields a result's content for a reader that takes any block. So one whose meaning is not plain stays as it is.
// Each comes with its place in the original, by which its link goes.
func Blocks(content []byte) iter.Seq2[int, []byte] {
	values := [][]byte{content}
	if rawjson.IsArray(content) {
		values = slices.Collect(rawjson.Elements(content))
	}
	return func(yield func(int, []byte) bool) {
		for index, value := range values {
			if !rawjson.IsObject(value) {
				value = block(value)
			} else if mended := plainBlock(value); mended != nil {
				value = mended
			}
			if value != nil && !yield(index, value) {
				return
			}
		}
	}
}

// block gives one whose meaning is not plain as the text of its JSON, so that nothing is lost.
func block(value []byte) []byte {
	if rawjson.Absent(value) {
		return nil
	}
	if mended := plainBlock(value); mended != nil {
		return mended
	}
	return rawjson.Build(rawjson.Text("type", "text"), rawjson.Field("text", asText(value)))
}

// plainBlock is nil for one whose meaning is not plain.
func plainBlock(value []byte) []byte {
	fields := rawjson.Split(value)
	changed := optional.mend(fields)
	needed := neededBy(fields)
	if needed == nil {
		return nil
	}
	for _, member := range needed {
		if !bytes.Equal(fields.Get(member.Name), member.Value) {
			fields, changed = fields.With(member.Name, member.Value), true
		}
	}
	if !changed {
		return value
	}
	return fields.Bytes()
}

var textType = []byte(`"text"`)

// neededBy returns the members that a block must have, or nil if there is no telling.
func neededBy(block rawjson.Object) rawjson.Object {
	switch kind := block.Text("type"); {
	case kind == "text", kind == "" && block.Get("text") != nil:
		if block.Get("text") == nil && len(block.Without("type", "annotations", "_meta")) > 0 {
			return nil // its words stand under another name
		}
		return rawjson.Object{rawjson.Field("type", textType), rawjson.Field("text", asText(block.Get("text")))}
	case (kind == "image" || kind == "audio") && rawjson.IsString(block.Get("data")):
		return media(block)
	case kind == "resource_link" && rawjson.IsString(block.Get("uri")):
		return rawjson.Object{rawjson.Field("name", firstString(block.Get("name"), block.Get("uri")))}
	case kind == "resource" && resource(block.Get("resource")) != nil && rawjson.IsString(rawjson.Get(block.Get("resource"), "uri")):
		return rawjson.Object{rawjson.Field("resource", resource(block.Get("resource")))}
	}
	return nil
}

// media takes a data: URI where base64 belongs, and Python's spelling of the media type.
func media(block rawjson.Object) rawjson.Object {
	data, inURI := block.Get("data"), ""
	if rest, isURI := bytes.CutPrefix(data, []byte(`"data:`)); isURI {
		mediaType, encoded, isBase64 := bytes.Cut(rest, []byte(";base64,"))
		if !isBase64 {
			return nil
		}
		data, inURI = slices.Concat([]byte(`"`), encoded), rawjson.String(slices.Concat([]byte(`"`), mediaType, []byte(`"`)))
	}
	guessed := rawjson.Quote(cmp.Or(inURI, "application/octet-stream"))
	mediaType := firstString(block.Get("mimeType"), block.Get("mime_type"), guessed)
	return rawjson.Object{rawjson.Field("data", data), rawjson.Field("mimeType", mediaType)}
}

// resource gives its contents either text or a blob.
func resource(value []byte) []byte {
	if rawjson.Absent(value) {
		return nil
	}
	if !rawjson.IsObject(value) {
		return value
	}
	fields := rawjson.Split(value)
	changed := optional.mend(fields)
	text, blob := fields.Get("text"), fields.Get("blob")
	switch {
	case rawjson.IsString(blob) && text != nil && rawjson.Absent(text):
		return fields.Without("text").Bytes()
	case !rawjson.IsString(blob) && !rawjson.IsString(text):
		return fields.Without("blob").With("text", asText(text)).Bytes()
	case changed:
		return fields.Bytes()
	}
	return value
}

// message gives a prompt's message one of MCP's two roles, and a block.
func message(value []byte) []byte {
	if rawjson.Absent(value) {
		return nil
	}
	if !rawjson.IsObject(value) {
		value = rawjson.Build(rawjson.Field("content", value))
	}
	fields := rawjson.Split(value)
	if fields.Text("role") != "assistant" {
		fields = fields.With("role", []byte(`"user"`))
	}
	said := fields.Get("content")
	if blocks := slices.Collect(rawjson.Elements(said)); len(blocks) == 1 {
		said = blocks[0]
	}
	if rawjson.Absent(said) {
		said = []byte(`""`)
	}
	return UnlessSame(value, fields.With("content", block(said)))
}

func asText(value []byte) []byte {
	switch {
	case rawjson.IsString(value):
		return value
	case rawjson.Absent(value):
		return []byte(`""`)
	}
	return rawjson.Quote(string(value))
}

func firstString(values ...[]byte) []byte {
	return values[slices.IndexFunc(values, rawjson.IsString)]
}
