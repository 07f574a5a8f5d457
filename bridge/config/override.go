package config

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/wire/rawjson"
)

// Override changes how one of a server's tools looks to callers.
type Override struct {
	Name        string `key:"name"`
	Description string `key:"description"`
	// Args are the arguments that the operator has fixed. Placeholders name the variables in them that depend on the caller.
	Args         rawjson.Object
	Placeholders []string
	// Secret names those of Args that callers must not see.
	Secret []string
}

var toolName = regexp.MustCompile(`^[\w.-]{0,64}$`)

func (e *entry) readOverrides(d *decoder, path string) error {
	var written map[string]struct {
		Override
		RawArgs *document.Node `key:"args"`
	}
	if e.RawOverrides == nil {
		return nil
	}
	if err := d.decode(e.RawOverrides, path, field{}, reflect.ValueOf(&written).Elem()); err != nil {
		return err
	}
	e.Overrides = map[string]*Override{}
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
		w.Placeholders, d.placeholders = distinct(d.placeholders), forLaunch
		for _, placeholder := range w.Placeholders {
			if isUserSecret(placeholder) {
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

// checkRenamed refuses a policy rule that names a tool as callers see it, since that rule would never hold.
func (s *Server) checkRenamed(rule Rule) error {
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

// ArgsFor gives the fixed arguments with a user's values filled in.
func (o *Override) ArgsFor(server *Server, user User) (rawjson.Object, error) {
	values, err := user.values(server, o.Placeholders)
	if err != nil {
		return nil, err
	}
	escape := func(text string) string {
		quoted := rawjson.Quote(text)
		return string(quoted[1 : len(quoted)-1])
	}
	var pairs []string
	for placeholder, value := range values {
		// A claim that is a whole value keeps its type.
		if name, isClaim := strings.CutPrefix(placeholder, "claim:"); isClaim {
			pairs = append(pairs, `"`+escape(Placeholder(placeholder))+`"`, string(rawjson.Get(user.Claims, name)))
		}
		pairs = append(pairs, escape(Placeholder(placeholder)), escape(value))
	}
	return rawjson.Split([]byte(strings.NewReplacer(pairs...).Replace(string(o.Args.Bytes())))), nil
}
