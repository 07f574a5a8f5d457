package jobs

import (
	"cmp"
	"context"
	"encoding/base64"
	"mime"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxMedia bounds the blocks of one result that get a signed URL.
const maxMedia = 1000

// listMedia gives a result's images, audio and resources signed URLs, which need no credential. It is nil for none.
func listMedia(job *Job, result mcp.Result, signing *links.Links, ttl time.Duration) []byte {
	var media [][]byte
	var sign links.Signer
	for index, raw := range slices.Collect(rawjson.Elements(result.Fields.Get("content"))) {
		block := rawjson.Split(raw)
		if len(media) == maxMedia || !slices.Contains([]string{"image", "audio", "resource", "resource_link"}, block.Text("type")) {
			continue
		}
		number := strconv.Itoa(index)
		if sign == nil {
			sign = signing.Signer(context.Background(), job.origin.Owner, job.origin.Grant, ttl)
		}
		signature := sign(links.Media(job.ID, number))
		media = append(media, rawjson.Build(
			rawjson.Field("index", []byte(number)), rawjson.Field("type", block.Get("type")),
			rawjson.Text("name", fileName(block, job.origin.Tool, index)), rawjson.Text("mime_type", mediaType(block)),
			rawjson.Text("url", job.URL()+"/content/"+number+"?signature="+signature)))
	}
	if media == nil {
		return nil
	}
	return rawjson.Array(media)
}

// Content is one block of a result as bytes. Its media type is the tool's word, and is not to be trusted.
type Content struct {
	MediaType string
	Bytes     []byte
	// Name is what a download is saved as.
	Name string
	// Link is set, in place of Bytes, for a block that only names a resource.
	Link string
}

func contentAt(result mcp.Result, tool string, index int) (Content, error) {
	blocks := slices.Collect(rawjson.Elements(result.Fields.Get("content")))
	if index < 0 || index >= len(blocks) {
		return Content{}, fault.New(fault.NotFound, "the call has %d content blocks so far, numbered from 0", len(blocks))
	}
	content, err := DecodeBlock(blocks[index])
	content.Name = fileName(rawjson.Split(blocks[index]), tool, index)
	return content, err
}

// fileName is the end of a block's URI, or its name. A block with neither is named after its tool.
func fileName(block rawjson.Object, tool string, index int) string {
	var fromURI string
	if uri, err := url.Parse(payload(block).Text("uri")); err == nil {
		fromURI = cmp.Or(uri.Path, uri.Host, uri.Opaque)
	}
	name := cmp.Or(block.Text("name"), fromURI)
	if path.Ext(name) == "" && path.Ext(fromURI) != "" {
		name = fromURI
	}
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	if name == "" || len(name) > 255 {
		name = tool + "-" + strconv.Itoa(index)
	}
	if path.Ext(name) == "" {
		name += extension(mediaType(block))
	}
	return name
}

// extension prefers the one that is spelt like the media type, such as .jpeg, to the first in the alphabet.
func extension(mediaType string) string {
	known, _ := mime.ExtensionsByType(mediaType)
	for _, usual := range []string{"." + path.Base(mediaType), ".txt", ".mp3"} {
		if slices.Contains(known, usual) {
			return usual
		}
	}
	return cmp.Or(known...)
}

// DecodeBlock returns the bytes of a content block.
func DecodeBlock(raw []byte) (Content, error) {
	block := rawjson.Split(raw)
	if block.Text("type") == "resource_link" {
		return Content{Link: block.Text("uri")}, nil
	}
	data := payload(block)
	if data.Get("text") != nil {
		return Content{MediaType: mediaType(block), Bytes: []byte(data.Text("text"))}, nil
	}
	if data.Get("data") == nil && data.Get("blob") == nil {
		return Content{MediaType: "application/json", Bytes: raw}, nil
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(data.Text("data")+data.Text("blob"), "=\r\n"))
	if err != nil {
		return Content{}, fault.New(fault.ServerFailed, "the tool's content block is not base64: %v", err)
	}
	return Content{MediaType: mediaType(block), Bytes: decoded}, nil
}

// payload returns the part of a block that holds its data.
func payload(block rawjson.Object) rawjson.Object {
	if block.Text("type") == "resource" {
		return rawjson.Split(block.Get("resource"))
	}
	return block
}

func mediaType(block rawjson.Object) string {
	data := payload(block)
	switch declared := data.Text("mimeType"); {
	case declared != "":
		return declared[:min(len(declared), 255)]
	case data.Get("text") != nil:
		return "text/plain"
	}
	return "application/octet-stream"
}
