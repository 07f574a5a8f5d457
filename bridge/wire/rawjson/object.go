package rawjson

import (
	"slices"
	"strings"
)

// usualMembers is room for most of the objects that a call splits.
const usualMembers = 4

// Member is one name and raw value of an object.
type Member struct {
	Name  string
	Value []byte
}

// Field makes a Member.
func Field(name string, value []byte) Member { return Member{Name: name, Value: value} }

// Text makes a Member whose value is a string.
func Text(name, value string) Member { return Member{Name: name, Value: Quote(value)} }

// Object is an object's members, in order. Its methods never change it.
type Object []Member

// Split takes an object apart, one level deep. Another kind of value gives nil.
func Split(text []byte) Object {
	var object Object
	for name, value := range Members(text) {
		if object == nil {
			object = make(Object, 0, usualMembers)
		}
		object = append(object, Member{name, value})
	}
	return slices.Clip(object)
}

// Build encodes an object from the members whose value is not nil.
func Build(members ...Member) []byte { return Object(members).Bytes() }

// Get returns a member's value, or nil. Of duplicates the last wins, as in JavaScript.
func (o Object) Get(name string) []byte {
	for _, m := range slices.Backward(o) {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Text returns a member's value if that is a string, and otherwise "".
func (o Object) Text(name string) string { return String(o.Get(name)) }

// With returns the object with a member replaced in its place, or added at the end.
func (o Object) With(name string, value []byte) Object {
	edited := append(make(Object, 0, len(o)+1), o...)
	found := false
	for i := range edited {
		if edited[i].Name == name {
			edited[i].Value, found = value, true
		}
	}
	if !found {
		edited = append(edited, Member{name, value})
	}
	return edited
}

// Without returns the object less the named members.
func (o Object) Without(names ...string) Object {
	isNamed := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, isNamed) {
		return slices.Clip(o)
	}
	return slices.DeleteFunc(slices.Clone(o), isNamed)
}

// Size is the length of the encoded object, or a little more, unless a name needs escapes.
func (o Object) Size() int {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + 4
	}
	return size
}

// Bytes encodes the object, leaving out members whose value is nil.
func (o Object) Bytes() []byte {
	return append(o.AppendMembers(append(make([]byte, 0, o.Size()), '{')), '}')
}

// Parts is Bytes in pieces, of which one member's value is one, uncopied. That member must be there.
func (o Object) Parts(large string) [][]byte {
	at := slices.IndexFunc(o, func(m Member) bool { return m.Name == large })
	head := AppendName(o[:at].AppendMembers([]byte("{")), large)
	return [][]byte{head, o[at].Value, append(o[at+1:].AppendMembers([]byte(" "))[1:], '}')}
}

// AppendMembers continues the open object at the end of dst.
func (o Object) AppendMembers(dst []byte) []byte {
	for _, m := range o {
		if m.Value != nil {
			dst = append(AppendName(dst, m.Name), m.Value...)
		}
	}
	return dst
}

// AppendName starts a member of the open object at the end of dst.
func AppendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(AppendQuote(dst, name), ':')
}

// Replace returns text with the value at path replaced, if there is one.
func Replace(text, value []byte, path ...string) []byte {
	if len(path) == 0 {
		return value
	}
	object := Split(text)
	if object.Get(path[0]) == nil {
		return text
	}
	return object.With(path[0], Replace(object.Get(path[0]), value, path[1:]...)).Bytes()
}

// SameName reports whether a parser that ignores case, as Go's encoding/json does, takes two names for one.
func SameName(a, b string) bool { return strings.EqualFold(a, b) }
