package load

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config/document"

	"github.com/agnivade/levenshtein"
)

// decoder fills tagged structs from the nodes of one file.
type decoder struct {
	expander
	// tolerant collects variables that are not set in unset, and goes on.
	tolerant bool
	unset    []string
	// credentials are the values of secret fields, and of the variables in them.
	credentials []string
	// expanded gives the secrets that variables put into each text.
	expanded map[string][]string
}

func (d *decoder) errorf(n *document.Node, path, format string, args ...any) error {
	place := d.file.name
	if n.Line > 0 {
		place += ":" + strconv.Itoa(n.Line)
	}
	return fmt.Errorf("%s: %s: %w", place, path, fmt.Errorf(format, args...))
}

func (d *decoder) expect(n *document.Node, path string, want document.Kind) error {
	if n.Kind != want && n.Kind != document.Null {
		return d.errorf(n, path, "needs %s, but has %s", want, n.Kind)
	}
	return nil
}

func (d *decoder) decode(n *document.Node, path string, f field, v reflect.Value) error {
	switch {
	case v.Type() == reflect.TypeFor[*document.Node]():
		v.Set(reflect.ValueOf(n))
		return nil
	case isSingle(v.Type()):
		return d.single(n, path, f, v)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		setDefaults(v.Elem())
		return d.decode(n, path, f, v.Elem())
	case v.Kind() == reflect.Struct:
		return d.members(n, path, fieldsOf(v.Type()), func(child *document.Node, path string, f field) error {
			return d.decode(child, path, f, v.FieldByIndex(f.Index))
		})
	}
	return d.collection(n, path, f, v)
}

// collection fills a slice, or a map whose keys the user chose.
func (d *decoder) collection(n *document.Node, path string, f field, v reflect.Value) error {
	want := document.List
	if v.Kind() == reflect.Map {
		want = document.Object
		v.Set(reflect.MakeMap(v.Type()))
	} else {
		v.Set(reflect.MakeSlice(v.Type(), 0, len(n.Children)))
	}
	if err := d.expect(n, path, want); err != nil {
		return err
	}
	for i, child := range n.Children {
		item := reflect.New(v.Type().Elem()).Elem()
		setDefaults(item)
		if want == document.Object {
			if err := d.decode(child, document.Join(path, child.Key), f, item); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(child.Key).Convert(v.Type().Key()), item)
			continue
		}
		if child.Kind == document.Null {
			return d.errorf(child, document.Index(path, i), "has no value: remove it, or put quotes around it")
		}
		if err := d.decode(child, document.Index(path, i), f, item); err != nil {
			return err
		}
		v.Set(reflect.Append(v, item))
	}
	return nil
}

// members visits an object's known keys, and refuses or notes the others.
func (d *decoder) members(n *document.Node, path string, fields []field, visit func(*document.Node, string, field) error) error {
	if err := d.expect(n, path, document.Object); err != nil {
		return err
	}
	seen := map[int]string{}
	for _, child := range n.Children {
		at := document.Join(path, child.Key)
		i := slices.IndexFunc(fields, func(f field) bool { return slices.Contains(f.keys, child.Key) })
		switch {
		case i < 0 && d.file.foreign:
			d.file.unread = append(d.file.unread, at)
		case i < 0:
			return d.errorf(child, at, "unknown key; the nearest valid key is %q", nearestKey(child.Key, fields))
		case child.Kind == document.Null && d.file.foreign:
		case seen[i] != "":
			return d.errorf(child, at, "means the same as %q: keep one of them", seen[i])
		default:
			seen[i] = child.Key
			if err := visit(child, at, fields[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) single(n *document.Node, path string, f field, v reflect.Value) error {
	if err := d.expect(n, path, document.Scalar); err != nil {
		return err
	}
	text := n.Text
	if !f.is("literal") {
		known := len(d.secrets)
		parts, err := d.expand(text)
		if err != nil {
			return d.variableError(n, path, err)
		}
		text, err = d.join(parts, f.is("folder"), f.is("caller"))
		if err != nil {
			return d.errorf(n, path, "%w", err)
		}
		if d.expanded != nil && len(d.secrets) > known {
			d.expanded[text] = append(d.expanded[text], d.secrets[known:]...)
		}
		for _, part := range parts {
			if f.is("secret") && part.variable {
				d.credentials = append(d.credentials, part.text)
			}
		}
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && strings.HasSuffix(n.Key, "_sec") {
		text += "s"
	}
	// The message shows the text as written, since a variable's value may be a secret.
	if err := d.store(f, v, text, n.Text); err != nil {
		return d.errorf(n, path, "%w", err)
	}
	return nil
}

func (d *decoder) store(f field, v reflect.Value, text, shown string) (err error) {
	if f.is("path") && text != "" {
		text, err = absolute(d.file.workspace, text)
		if err != nil {
			return err
		}
	}
	shown = strconv.Quote(shown)
	if f.is("secret") {
		text = strings.TrimSpace(text) // A secret read from a file often ends in a line end.
		d.credentials = append(d.credentials, text)
		shown = "the value"
	}
	if err := f.set(v, text); err != nil {
		return fmt.Errorf("%s %w", shown, err)
	}
	return nil
}

func (d *decoder) variableError(n *document.Node, path string, err error) error {
	if _, unset := errors.AsType[unsetError](err); unset && d.tolerant {
		d.unset = append(d.unset, err.Error())
		return nil
	}
	return d.errorf(n, path, "%w", err)
}

// nearestKey looks one level down as well, so that authToken finds auth.token.
func nearestKey(key string, fields []field) string {
	fold := strings.NewReplacer("_", "", "-", "", ".", "")
	key = strings.ToLower(fold.Replace(key[:min(len(key), 100)]))
	best, least := "", 1<<30
	try := func(spelling, suggestion string) {
		spelling = strings.ToLower(fold.Replace(spelling))
		distance := 2 * levenshtein.ComputeDistance(key, spelling)
		if len(key) > 3 && strings.Contains(spelling, key) {
			distance = min(distance, 3)
		}
		if distance < least {
			best, least = suggestion, distance
		}
	}
	for _, f := range fields {
		for _, name := range f.keys {
			try(name, name)
		}
		if f.Type.Kind() == reflect.Struct {
			for _, inner := range fieldsOf(f.Type) {
				full := document.Join(f.keys[0], inner.keys[0])
				try(full, full)
				try(inner.keys[0], full)
			}
		}
	}
	return best
}
