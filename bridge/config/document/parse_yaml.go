package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	variableInFlow = regexp.MustCompile(`(?m)[:-] +[\[{](?:.*[ \[,])?\$\{`)
	indentedByTab  = regexp.MustCompile(`(?m)^ *\t`)
)

func parseYAML(text []byte) (*Node, error) {
	root := &Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), yamlHint(text))
		}
		next, err := new(yamlTree).convert(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case root.Kind == Null:
			root = next
		case next.Kind != Null:
			return nil, fmt.Errorf("line %d: a second YAML document starts here: remove the ---, or use two files", document.Line)
		}
	}
}

func yamlHint(text []byte) string {
	switch {
	case indentedByTab.Match(text):
		return "; indent with spaces, not tabs"
	case variableInFlow.Match(text):
		return `; inside [...] or {...}, quote a variable: "${NAME}"`
	}
	return ""
}

// yamlTree counts values and bytes, since aliases can multiply a small file.
type yamlTree struct{ values, bytes int }

func (t *yamlTree) convert(from *yaml.Node, depth int) (*Node, error) {
	t.values++
	t.bytes += len(from.Value)
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case t.values > maxValues || t.bytes > maxFileSize:
		return nil, errTooMany
	case from.Kind == yaml.AliasNode:
		return t.convert(from.Alias, depth+1)
	case !strings.HasPrefix(from.ShortTag(), "!!"):
		return nil, fmt.Errorf("line %d: a value that starts with ! needs quotes", from.Line)
	case from.Kind == yaml.MappingNode:
		return t.mapping(from, depth)
	case from.Kind == yaml.SequenceNode:
		n := &Node{Kind: List, Line: from.Line}
		for _, item := range from.Content {
			child, err := t.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
			n.Children = append(n.Children, child)
		}
		return n, nil
	case from.ShortTag() == "!!null":
		return &Node{Line: from.Line}, nil
	}
	return &Node{Kind: Scalar, Text: from.Value, IsBare: from.ShortTag() != "!!str", Line: from.Line}, nil
}

func (t *yamlTree) mapping(from *yaml.Node, depth int) (*Node, error) {
	n := &Node{Kind: Object, Line: from.Line}
	var merged []*Node
	seen := map[string]bool{}
	for i := 0; i < len(from.Content); i += 2 {
		key := from.Content[i]
		child, err := t.convert(from.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be plain text; quote a value that starts with { or [", key.Line)
		case key.ShortTag() == "!!merge" && child.Kind == List:
			merged = append(merged, child.Children...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, child)
		default:
			child.Key, child.Line = key.Value, key.Line
			seen[key.Value] = true
			n.Children = append(n.Children, child)
		}
	}
	for _, other := range merged {
		if other.Kind != Object {
			return nil, fmt.Errorf("line %d: << needs %s", from.Line, Object)
		}
		for _, child := range other.Children {
			if !seen[child.Key] {
				seen[child.Key] = true
				n.Children = append(n.Children, child)
			}
		}
	}
	return n, n.checkDuplicates()
}
