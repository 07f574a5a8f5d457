// Package excerpt gives a call's result in a form and a size that a model can read.
package excerpt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/bridge/wire/repair"
)

const (
	// Reader is the function with which a model reads on.
	Reader = "bridge_read_result"
	// DefaultLength is about 5,000 tokens.
	DefaultLength = 20_000
	// MaxLength is more than any model takes.
	MaxLength = 10_000_000

	// The strictest provider takes images of 5 MB, as base64. Further or larger ones go as links.
	maxImageSize = 5_000_000
	maxImages    = 10
	// maxImagesSize leaves room for the chat in a provider's request, which may be limited to 20 MB.
	maxImagesSize = 15_000_000
	// maxCompared bounds the JSON that is decoded to see whether a text only repeats it.
	maxCompared = 1 << 20
	// minElided keeps a short value from being taken for a block's data.
	minElided = 64
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Source is an ended call. Result, Media and Files are the members of its document.
type Source struct {
	CallID               string
	Result, Media, Files []byte
	// MoreFiles says that Files leaves some out.
	MoreFiles bool
	// Failure is why the call has no result.
	Failure string
	// BaseURL goes before a link that is only a path.
	BaseURL string
}

// Excerpt is a part of a result's text. The first part has the images.
type Excerpt struct {
	CallID  string  `json:"call_id"`
	Text    string  `json:"text"`
	Images  []Image `json:"images"`
	IsError bool    `json:"is_error"`
	// Length counts the characters of the whole text. NextOffset is 0 in the last part.
	Length     int `json:"length"`
	NextOffset int `json:"next_offset,omitzero"`
}

// Image has its bytes in base64.
type Image struct {
	MimeType string `json:"mime_type"`
	Data     string `json:"data"`
}

// Of returns up to length characters from an offset, followed by a notice if that is not the end.
func Of(source Source, offset, length int) Excerpt {
	r := renderer{source: source, text: window{from: offset, to: offset + length}}
	r.render()
	part := Excerpt{
		CallID: source.CallID, Text: r.text.String(), Length: r.text.count,
		IsError: source.Failure != "" || mcp.MeansTrue(rawjson.Get(source.Result, "isError")),
	}
	if offset == 0 {
		for _, block := range r.images {
			part.Images = append(part.Images, Image{block.Text("mimeType"), dataOf(block)})
		}
	}
	switch end := offset + length; {
	case end < part.Length:
		part.NextOffset = end
		part.Text += fmt.Sprintf("\n\n[The result is cut here, after %d of its %d characters. "+
			`To read on, call %s with {"call": %q, "offset": %d}.]`, end, part.Length, Reader, source.CallID, end)
		if r.filesOffset > end {
			part.Text += fmt.Sprintf("\n[The links of the files that were written are at offset %d.]", r.filesOffset)
		}
	case offset >= part.Length:
		part.Text = fmt.Sprintf("[The result has %d characters, so there is nothing at offset %d.]", part.Length, offset)
	}
	return part
}

// renderer writes a result out as one text.
type renderer struct {
	source Source
	text   window
	images []rawjson.Object
	// imagesSize counts the base64 of the images.
	imagesSize int
	// filesOffset is where the list of files begins, or 0 without one.
	filesOffset int
}

func (r *renderer) render() {
	links := map[string]rawjson.Object{}
	for media := range rawjson.Elements(r.source.Media) {
		fields := rawjson.Split(media)
		links[string(fields.Get("index"))] = fields
	}
	structured := rawjson.Get(r.source.Result, "structuredContent")
	for index, raw := range repair.Blocks(rawjson.Get(r.source.Result, "content")) {
		block := rawjson.Split(raw)
		if block.Text("type") == "resource" {
			block = rawjson.Split(block.Get("resource"))
		}
		r.renderBlock(block, links[fmt.Sprint(index)])
		structured = withoutRepeat(structured, block)
	}
	if !rawjson.Absent(structured) {
		r.text.line(structured)
	}
	if r.text.count == 0 {
		r.text.line([]byte(cmp.Or(r.source.Failure, "[The result is empty.]")))
	}
	r.renderFiles()
}

// renderFiles does not say who wrote them, since parallel calls share the folder.
func (r *renderer) renderFiles() {
	for file := range rawjson.Elements(r.source.Files) {
		if r.filesOffset == 0 {
			r.filesOffset = r.text.count
		}
		fields := rawjson.Split(file)
		r.note("The file %s, of %s bytes, was written while the call ran. Its link: %s",
			fields.Text("ref"), fields.Get("size"), r.linkOf(fields))
	}
	if r.source.MoreFiles {
		r.note("More files were written than are listed here.")
	}
}

func (r *renderer) renderBlock(block, media rawjson.Object) {
	isWebLink := strings.HasPrefix(block.Text("uri"), "https://") || strings.HasPrefix(block.Text("uri"), "http://")
	switch {
	case rawjson.IsString(block.Get("text")):
		r.text.quotedLine(block.Get("text"))
	case r.canShow(block):
		r.images = append(r.images, block)
		r.imagesSize += len(rawDataOf(block))
		r.note("Image %d is attached.", len(r.images))
	case block.Text("type") == "resource_link" && isWebLink:
		r.note("A link to %s: %s", block.Text("name"), block.Text("uri"))
	case media != nil:
		r.note("The file %s, of type %s. Its link: %s", media.Text("name"), media.Text("mime_type"), r.linkOf(media))
	default:
		r.text.line(block.Without("data", "blob").Bytes())
	}
}

func (r *renderer) canShow(block rawjson.Object) bool {
	size := len(rawDataOf(block))
	fits := size <= maxImageSize && r.imagesSize+size <= maxImagesSize && len(r.images) < maxImages
	return size > len(`""`) && fits && slices.Contains(imageTypes, block.Text("mimeType"))
}

func (r *renderer) note(format string, values ...any) {
	r.text.line(fmt.Appendf(nil, "["+format+" ]", values...))
}

func (r *renderer) linkOf(linked rawjson.Object) string {
	link := linked.Text("url")
	if strings.HasPrefix(link, "/") {
		return r.source.BaseURL + link
	}
	return link
}

func rawDataOf(block rawjson.Object) []byte {
	if data := block.Get("data"); data != nil {
		return data
	}
	return block.Get("blob")
}

func dataOf(block rawjson.Object) string { return rawjson.String(rawDataOf(block)) }

// withoutRepeat takes out of structured content what a block has said. Most servers send the same thing in both.
func withoutRepeat(structured []byte, block rawjson.Object) []byte {
	if rawjson.Absent(structured) {
		return nil
	}
	if data := rawDataOf(block); len(data) >= minElided {
		return bytes.ReplaceAll(structured, data, []byte(`"(attached or linked above)"`))
	}
	text := block.Get("text")
	if !rawjson.IsString(text) {
		return structured
	}
	members := rawjson.Split(structured)
	if says(text, structured) || len(members) == 1 && says(text, members[0].Value) {
		return nil
	}
	return structured
}

// says reports whether a JSON string is a value, or holds the JSON of it.
func says(text, value []byte) bool {
	if bytes.Equal(text, value) {
		return true
	}
	if len(text) > maxCompared || len(value) > 2*len(text) {
		return false
	}
	if rawjson.IsString(value) {
		return rawjson.String(value) == rawjson.String(text)
	}
	inner := bytes.TrimSpace([]byte(rawjson.String(text)))
	return rawjson.Valid(inner) && bytes.Equal(rawjson.Canonical(inner), rawjson.Canonical(value))
}
