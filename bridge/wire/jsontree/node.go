// Package jsontree holds a JSON document as a tree that can be edited. It is for definitions: calls stay with rawjson.
package jsontree

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"mcpbridge/bridge/wire/rawjson"
)

// maxDepth bounds the nesting of a tool's definition.
const maxDepth = 256

// Node is a JSON value that keeps the order of its members and the spelling of its numbers.
// A nil node is an absent value, and may be read.
type Node struct {
	Kind    jsontext.Kind
	Raw     []byte // the JSON of a scalar, or of a finished value of any kind
	Members []Member
	Items   []*Node
}

// Member is one of an object's.
type Member struct {
	Name  string
	Value *Node
}

// Field makes a member.
func Field(name string, value *Node) Member { return Member{name, value} }

// Object makes an object.
func Object(members ...Member) *Node { return &Node{Kind: '{', Members: members} }

// Array makes an array.
func Array(items ...*Node) *Node { return &Node{Kind: '[', Items: items} }

// Literal holds JSON as it is, and does not look into it.
func Literal(json string) *Node {
	return &Node{Kind: jsontext.Value(json).Kind(), Raw: []byte(json)}
}

// String makes a string.
func String(s string) *Node { return &Node{Kind: '"', Raw: rawjson.Quote(s)} }

// Parse lets the last of two members with one name win, as JavaScript does.
func Parse(raw []byte) (*Node, error) {
	if !rawjson.Valid(raw) {
		return nil, errors.New("not valid JSON")
	}
	return read(bytes.TrimSpace(raw), 1)
}

func read(raw []byte, depth int) (*Node, error) {
	switch {
	case rawjson.IsString(raw):
		return String(rawjson.String(raw)), nil
	case !rawjson.IsObject(raw) && !rawjson.IsArray(raw):
		return Literal(string(raw)), nil
	case depth > maxDepth:
		return nil, errors.New("nested too deeply")
	}
	n := &Node{Kind: jsontext.Value(raw).Kind()}
	for element := range rawjson.Elements(raw) {
		item, err := read(element, depth+1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	places := map[string]int{}
	for name, rawValue := range rawjson.Members(raw) {
		name = string([]rune(name)) // invalid UTF-8 is replaced, as it is in strings
		value, err := read(rawValue, depth+1)
		if err != nil {
			return nil, err
		}
		if at, repeated := places[name]; repeated {
			n.Members[at].Value = value
		} else {
			places[name] = len(n.Members)
			n.Add(name, value)
		}
	}
	return n, nil
}

// Is is false for an absent value.
func (n *Node) Is(kind jsontext.Kind) bool { return n != nil && n.Kind == kind }

// IsBool reports whether it is true or false.
func (n *Node) IsBool() bool { return n.Is('t') || n.Is('f') }

// IsSchema reports whether it has a form that a JSON Schema can have.
func (n *Node) IsSchema() bool { return n.Is('{') || n.IsBool() }

// Text is a string's text, and empty for anything else.
func (n *Node) Text() string {
	if !n.Is('"') {
		return ""
	}
	return rawjson.String(n.Raw)
}

// Fields are an object's members, and nil for anything else.
func (n *Node) Fields() []Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// List is an array's items, and nil for anything else.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Get follows a path of names, and gives nil where that leads nowhere.
func (n *Node) Get(path ...string) *Node {
	for _, name := range path {
		at := n.index(name)
		if at < 0 {
			return nil
		}
		n = n.Members[at].Value
	}
	return n
}

func (n *Node) index(name string) int {
	return slices.IndexFunc(n.Fields(), func(m Member) bool { return m.Name == name })
}

// Add appends a member whose name is known to be new, unless value is nil.
func (n *Node) Add(name string, value *Node) {
	if value != nil {
		n.Members = append(n.Members, Member{name, value})
	}
}

// Set replaces a member, or adds it.
func (n *Node) Set(name string, value *Node) {
	if at := n.index(name); at >= 0 {
		n.Members[at].Value = value
	} else {
		n.Add(name, value)
	}
}

// Remove takes out a member, if there is one.
func (n *Node) Remove(name string) {
	if at := n.index(name); at >= 0 {
		n.Members = slices.Delete(n.Members, at, at+1)
	}
}

// Child is a member that is an object, which it adds if need be.
func (n *Node) Child(name string) *Node {
	if !n.Get(name).Is('{') {
		n.Set(name, Object())
	}
	return n.Get(name)
}

// Finished gives the value as bytes alone, which take far less memory than the tree.
func (n *Node) Finished() *Node { return &Node{Kind: n.Kind, Raw: n.AppendTo(nil)} }

// Number is a number's value.
func (n *Node) Number() (value float64, finite bool) {
	if !n.Is('0') {
		return 0, false
	}
	return rawjson.Number(n.Raw)
}

// AppendTo writes the value as JSON.
func (n *Node) AppendTo(out []byte) []byte {
	if n.Raw != nil {
		return append(out, n.Raw...)
	}
	out = append(out, byte(n.Kind))
	for i, m := range n.Members {
		if i > 0 {
			out = append(out, ',')
		}
		out = m.Value.AppendTo(append(rawjson.AppendQuote(out, m.Name), ':'))
	}
	for i, item := range n.Items {
		if i > 0 {
			out = append(out, ',')
		}
		out = item.AppendTo(out)
	}
	if n.Kind == '[' {
		return append(out, ']')
	}
	return append(out, '}')
}
