package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 16 << 20
	maxDepth    = 64
	maxValues   = 200_000
)

var (
	errTooDeep = fmt.Errorf("values nest more than %d deep", maxDepth)
	errTooMany = fmt.Errorf("more than %d values: split the file", maxValues)
)

var parsers = map[string]func([]byte) (*Node, error){".json": parseJSON, ".jsonc": parseJSON, ".toml": parseTOML}

// IsYAML is true for a file of any name that does not say otherwise.
func IsYAML(path string) bool { return parsers[strings.ToLower(filepath.Ext(path))] == nil }

// Read gives a file's keys and values. Its errors leave the path to the caller.
func Read(path string) (*Node, error) {
	parse := parseYAML
	if !IsYAML(path) {
		parse = parsers[strings.ToLower(filepath.Ext(path))]
	}
	root := &Node{}
	text, err := ReadText(path)
	switch {
	case err != nil:
	case bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxValues:
		err = errTooMany // The parsers recurse, so this comes before them.
	case len(bytes.TrimSpace(text)) > 0:
		root, err = parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, pasteHint(text))
	}
	if root.Kind != Object && root.Kind != Null {
		return nil, fmt.Errorf("holds %s, not keys and values such as mcpServers; a JSON or TOML file's name must end in .json or .toml",
			root.Kind)
	}
	return root, nil
}

// pasteHint names what copying from a web page leaves behind, which parsers report obscurely.
func pasteHint(text []byte) string {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		return "; remove the ``` lines"
	}
	if before, _, found := bytes.Cut(text, []byte("\u00a0")); found {
		return fmt.Sprintf("; line %d has a no-break space where a plain one may be meant", 1+bytes.Count(before, []byte("\n")))
	}
	return ""
}

// ReadText gives a file as UTF-8. Its errors leave the path to the caller.
func ReadText(path string) ([]byte, error) {
	raw, err := ReadBounded(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot be read: %w", pathErr.Err)
	} else if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("is not text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8")
	}
	return text, nil
}

// ReadBounded gives a file's bytes, unless it is too large for a settings file.
func ReadBounded(path string) ([]byte, error) {
	f, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	raw, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(raw) > maxFileSize {
		return nil, fmt.Errorf("is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return raw, err
}
