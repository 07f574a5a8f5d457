package schema

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"mcpbridge/bridge/tools/schema/translate"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const location = "tool:///schema"

func compile(raw []byte) (v *validator, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			v, err = nil, fmt.Errorf("the schema cannot be compiled: %v", cause)
		}
	}()
	if len(raw) > maxSchemaBytes {
		return nil, fmt.Errorf("the schema is larger than %d bytes", maxSchemaBytes)
	}
	document, err := new(decoder).decode(translate.WithoutNullable(raw))
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be read: %w", err)
	}
	var found survey
	found.walk(document, nil)
	if found.subschemas > maxSubschemas {
		return nil, fmt.Errorf("the schema has more than %d parts", maxSubschemas)
	}

	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(keepUnread)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(location)
	if err != nil {
		return nil, err
	}
	entries := []*jsonschema.Schema{root}
	for _, at := range found.dynamicAnchors {
		// One that fails is data that only looks like an anchor: the real ones compiled with the root.
		if entry, err := compiler.Compile(location + "#" + url.PathEscape(at)); err == nil {
			entries = append(entries, entry)
		}
	}
	return newValidator(entries), nil
}

// survey counts what may be a subschema, and finds those that only a $dynamicRef may reach.
type survey struct {
	subschemas     int
	dynamicAnchors []string
}

func (s *survey) walk(value any, path []string) {
	switch value := value.(type) {
	case bool:
		s.subschemas++
	case []any:
		for i, item := range value {
			s.walk(item, append(path, strconv.Itoa(i)))
		}
	case map[string]any:
		s.subschemas++
		if _, ok := value["$dynamicAnchor"].(string); ok && s.subschemas <= maxSubschemas {
			s.dynamicAnchors = append(s.dynamicAnchors, Pointer(path...))
		}
		for name, member := range value {
			s.walk(member, append(path, name))
		}
	}
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("references to other documents are not followed")
}

// unreadPattern stands in for a regular expression. Its dialect is the server's, so only the server can judge by it.
type unreadPattern string

func keepUnread(source string) (jsonschema.Regexp, error) { return unreadPattern(source), nil }

func (p unreadPattern) MatchString(string) bool { return true }
func (p unreadPattern) String() string          { return string(p) }
