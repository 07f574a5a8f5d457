package document

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func parseTOML(text []byte) (*Node, error) {
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := at.Position()
			message = fmt.Sprintf("line %d, column %d: %s", line, column, message)
		}
		return nil, fmt.Errorf("not valid TOML: %s", message)
	}
	order := tomlOrder{}
	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			order.record(table, expression)
		} else {
			table = order.record("", expression)
		}
	}
	return order.convert(document, "", 0)
}

// tomlOrder gives each key's place in the file, which a Go map forgets.
type tomlOrder map[string]int

func (o tomlOrder) record(path string, expression *unstable.Node) string {
	for keys := expression.Key(); keys.Next() && strings.Count(path, "\x00") < maxDepth; {
		path += "\x00" + string(keys.Node().Data)
		if _, seen := o[path]; !seen {
			o[path] = len(o)
		}
	}
	return path
}

func (o tomlOrder) convert(from any, path string, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch value := from.(type) {
	case []any:
		n := &Node{Kind: List}
		for _, item := range value {
			child, err := o.convert(item, path, depth+1)
			if err != nil {
				return nil, err
			}
			n.Children = append(n.Children, child)
		}
		return n, nil
	case map[string]any:
		n := &Node{Kind: Object}
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			return cmp.Or(o[path+"\x00"+a]-o[path+"\x00"+b], strings.Compare(a, b))
		}) {
			child, err := o.convert(value[key], path+"\x00"+key, depth+1)
			if err != nil {
				return nil, err
			}
			child.Key = key
			n.Children = append(n.Children, child)
		}
		return n, nil
	}
	_, isText := from.(string)
	return &Node{Kind: Scalar, Text: fmt.Sprint(from), IsBare: !isText}, nil
}
