package load

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/wire/rawjson"
)

var toolName = regexp.MustCompile(`^[\w.-]{0,64}$`)

func (e *entry) readOverrides(d *decoder, path string) error {
	var written map[string]struct {
		config.Override
		RawArgs *document.Node `key:"args"`
	}
	if e.RawOverrides == nil {
		return nil
	}
	if err := d.decode(e.RawOverrides, path, field{}, reflect.ValueOf(&written).Elem()); err != nil {
		return err
	}
	e.Overrides = map[string]*config.Override{}
	for tool, w := range written {
		at, forLaunch := document.Join(path, tool), d.placeholders
		if !toolName.MatchString(w.Name) {
			return d.errorf(e.RawOverrides.Get(tool), document.Join(at, "name"), "needs up to 64 letters, digits, '_', '-' or '.'")
		}
		d.placeholders = nil
		if w.RawArgs != nil {
			args, err := d.toJSON(w.RawArgs, document.Join(at, "args"))
			if err := cmp.Or(d.expect(w.RawArgs, document.Join(at, "args"), document.Object), err); err != nil {
				return err
			}
			w.Args, w.Secret = rawjson.Split(args), secretArguments(w.RawArgs)
		}
		w.Placeholders, d.placeholders = config.Distinct(d.placeholders), forLaunch
		for _, placeholder := range w.Placeholders {
			if config.IsUserSecret(placeholder) {
				return d.errorf(w.RawArgs, document.Join(at, "args"), "${%s} works only in a server's env values and headers", placeholder)
			}
			if isFolder(placeholder) { // a launch makes it
				d.placeholders = append(d.placeholders, placeholder)
			}
		}
		e.Overrides[tool] = &w.Override
	}
	return nil
}

// environmentVariable matches a variable that is not the caller's own.
var environmentVariable = regexp.MustCompile(`\$\{(env:|input:|[A-Z_]+[}:])`)

// secretArguments are those that are named like a secret, have the form of one, or come from the bridge's environment.
func secretArguments(args *document.Node) (names []string) {
	var isSecret func(*document.Node) bool
	isSecret = func(n *document.Node) bool {
		return secretVariable.MatchString(n.Key) || secretsIn(n.Text) != nil || environmentVariable.MatchString(n.Text) ||
			slices.ContainsFunc(n.Children, isSecret)
	}
	for _, argument := range args.Children {
		if isSecret(argument) {
			names = append(names, argument.Key)
		}
	}
	return names
}

// toJSON encodes a value from a file, with the variables in its texts expanded.
func (d *decoder) toJSON(n *document.Node, path string) ([]byte, error) {
	var members rawjson.Object
	var items [][]byte
	for i, child := range n.Children {
		value, err := d.toJSON(child, document.Join(path, cmp.Or(child.Key, strconv.Itoa(i))))
		if err != nil {
			return nil, err
		}
		members, items = append(members, rawjson.Field(child.Key, value)), append(items, value)
	}
	switch {
	case n.Kind == document.Object:
		return members.Bytes(), nil
	case n.Kind == document.List:
		return rawjson.Array(items), nil
	case n.Kind == document.Null:
		return []byte("null"), nil
	case n.IsBare && rawjson.Valid([]byte(strings.ToLower(n.Text))):
		return []byte(strings.ToLower(n.Text)), nil
	}
	pieces, err := d.expand(n.Text)
	if err != nil {
		return []byte("null"), d.variableError(n, path, err)
	}
	text, err := d.join(pieces, true, true)
	return rawjson.Quote(text), err
}

// checkRenamed refuses a policy rule that names a tool as callers see it, since that rule would never hold.
func checkRenamed(s *config.Server, rule config.Rule) error {
	for tool, override := range s.Overrides {
		shown := s.Prefix + override.Name
		isNamed := strings.Contains(rule.When, `"`+shown+`"`) || strings.Contains(rule.When, "'"+shown+"'")
		if override.Name != "" && s.Overrides[override.Name] == nil && isNamed {
			return fmt.Errorf("policy rule %q names %s, but rules know a renamed tool by its first name: write %s",
				rule.Name, shown, s.Prefix+tool)
		}
	}
	return nil
}
