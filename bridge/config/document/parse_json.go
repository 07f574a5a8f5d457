package document

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// quotedLiteral is the part of a parser's message that repeats the file's text, which may be a secret.
var quotedLiteral = regexp.MustCompile(`(?s)invalid literal: .*`)

func parseJSON(text []byte) (*Node, error) {
	// A line comment at the very end needs its line end.
	value, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		message := quotedLiteral.ReplaceAllLiteralString(strings.TrimPrefix(err.Error(), "hujson: "),
			`invalid value: text needs straight double quotes, and a backslash is written \\`)
		return nil, fmt.Errorf("not valid JSON: %s", message)
	}
	var lineEnds jsonLines
	for offset, b := range text {
		if b == '\n' {
			lineEnds = append(lineEnds, offset)
		}
	}
	return lineEnds.convert(value, 0)
}

// jsonLines holds the offset of each line end.
type jsonLines []int

func (l jsonLines) convert(from hujson.Value, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	before, _ := slices.BinarySearch(l, from.StartOffset)
	n := &Node{Line: before + 1}
	switch value := from.Value.(type) {
	case hujson.Literal:
		if value.Kind() != 'n' {
			n.Kind, n.Text = Scalar, value.String()
			n.IsBare = value.Kind() != '"'
		}
	case *hujson.Array:
		n.Kind = List
		for _, item := range value.Elements {
			child, err := l.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
			n.Children = append(n.Children, child)
		}
	case *hujson.Object:
		n.Kind = Object
		for _, member := range value.Members {
			child, err := l.convert(member.Value, depth+1)
			if err != nil {
				return nil, err
			}
			name, _ := member.Name.Value.(hujson.Literal)
			child.Key = name.String()
			n.Children = append(n.Children, child)
		}
		return n, n.checkDuplicates()
	}
	return n, nil
}
