package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// content is a file in one encoding.
type content struct {
	body []byte
	etag string
}

func newContent(body []byte) content {
	digest := sha256.Sum256(body)
	return content{body: body, etag: fmt.Sprintf(`"%x"`, digest[:12])}
}

// serve answers with the content, as the type of a file's name.
func (c content) serve(w http.ResponseWriter, r *http.Request, name string) {
	header := w.Header()
	header.Set("Content-Type", cmp.Or(mediaTypes[path.Ext(name)], "text/plain; charset=utf-8"))
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", c.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(c.body))
}

// asset is an embedded file. Each encoding is made when it is first asked for, and kept.
type asset struct {
	name           string
	plain, gzipped func() content
}

// newAsset takes a name that ends in .gz for a file that is embedded gzipped.
func newAsset(embedded string) asset {
	name, isGzipped := strings.CutSuffix(embedded, ".gz")
	read := func() []byte {
		body, _ := files.ReadFile(embedded) // it is embedded
		return body
	}
	stored := sync.OnceValue(func() content { return newContent(read()) })
	if isGzipped {
		return asset{name: name, gzipped: stored, plain: sync.OnceValue(func() content { return newContent(inflate(read())) })}
	}
	return asset{name: name, plain: stored, gzipped: sync.OnceValue(func() content { return newContent(deflate(read())) })}
}

func (a asset) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Add("Vary", "Accept-Encoding")
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		a.gzipped().serve(w, r, a.name)
		return
	}
	a.plain().serve(w, r, a.name)
}

func deflate(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // a buffer takes every write
	_ = writer.Close()
	return packed.Bytes()
}

// inflate takes one of the embedded files, which the tests show to be whole.
func inflate(packed []byte) []byte {
	reader, _ := gzip.NewReader(bytes.NewReader(packed))
	plain, _ := io.ReadAll(reader)
	return plain
}

func acceptsGzip(r *http.Request) bool {
	for entry := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(entry, " ", ""), ";q=")
		if coding == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}

// mediaTypes stands in for package mime, whose answers depend on the machine.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}
