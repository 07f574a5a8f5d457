// Package document reads a settings file in YAML, JSON or TOML as one kind of tree.
package document

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a value.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Scalar
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a map of keys and values"}[k]
}

// Node is a value from a file of any format. A scalar keeps its text as written, so 1.10 and 007 survive.
type Node struct {
	Kind Kind
	// Key is the name under which the node stands in an object.
	Key  string
	Text string
	// IsBare is set for a scalar that the file gives as a number or a boolean.
	IsBare   bool
	Children []*Node
	// Line is 0 when unknown.
	Line int
}

// Get returns the member with this key, or nil. It is safe on nil.
func (n *Node) Get(key string) *Node {
	if n != nil && n.Kind == Object {
		for _, child := range n.Children {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
}

// The methods below are safe on nil too, and a path has dots between its keys.

// Is is false for nil.
func (n *Node) Is(k Kind) bool { return n != nil && n.Kind == k }

// Value is a scalar's text, and empty for nil.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Members are an object's, and nil for anything else.
func (n *Node) Members() []*Node { return n.childrenIf(Object) }

// Items are a list's, and nil for anything else.
func (n *Node) Items() []*Node { return n.childrenIf(List) }

func (n *Node) childrenIf(k Kind) []*Node {
	if n.Is(k) {
		return n.Children
	}
	return nil
}

// Texts lists every single value in a node.
func (n *Node) Texts() (texts []string) {
	if n.Is(Scalar) {
		return []string{n.Text}
	}
	for _, child := range slices.Concat(n.Members(), n.Items()) {
		texts = append(texts, child.Texts()...)
	}
	return texts
}

// At follows keys that are joined by dots.
func (n *Node) At(path string) *Node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.Get(key)
	}
	return n
}

// Take removes a value, and any map that this leaves empty.
func (n *Node) Take(path string) *Node {
	key, rest, nested := strings.Cut(path, ".")
	member := n.Get(key)
	taken := member
	if nested {
		taken = member.Take(rest)
	}
	if taken != nil && (!nested || len(member.Children) == 0) {
		n.Children = slices.DeleteFunc(n.Children, func(child *Node) bool { return child == member })
	}
	return taken
}

// Put gives an object a member, in place of any of that key.
func (n *Node) Put(key string, value *Node) {
	member := *value
	member.Key = key
	n.Children = append(slices.DeleteFunc(n.Children, func(child *Node) bool { return child.Key == key }), &member)
}

// Set puts a value at such a path, and makes the maps on the way.
func (n *Node) Set(path string, value *Node) {
	if key, rest, nested := strings.Cut(path, "."); nested {
		n.Section(key).Set(rest, value)
		return
	}
	n.Put(path, value)
}

// Section returns the map under a key, which it makes if need be.
func (n *Node) Section(key string) *Node {
	if !n.Get(key).Is(Object) {
		n.Put(key, &Node{Kind: Object})
	}
	return n.Get(key)
}

// Clone lets a value be edited that a YAML alias shares.
func (n *Node) Clone() *Node {
	copied := *n
	copied.Children = nil
	for _, child := range n.Children {
		copied.Children = append(copied.Children, child.Clone())
	}
	return &copied
}

// NewText makes a scalar.
func NewText(text string) *Node { return &Node{Kind: Scalar, Text: text} }

// NewList makes a list of scalars.
func NewList(texts []string) *Node {
	n := &Node{Kind: List}
	for _, text := range texts {
		n.Children = append(n.Children, NewText(text))
	}
	return n
}

func (n *Node) checkDuplicates() error {
	lines := make(map[string]int, len(n.Children))
	for _, child := range n.Children {
		if first, seen := lines[child.Key]; seen {
			return fmt.Errorf("line %d: duplicate key %q, first used on line %d: remove or rename one", child.Line, child.Key, first)
		}
		lines[child.Key] = child.Line
	}
	return nil
}

// Join gives the path of a member, for a message.
func Join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Index gives the path of an item, for a message.
func Index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
