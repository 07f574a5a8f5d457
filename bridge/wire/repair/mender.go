// Package repair mends what a server has written where it strays from MCP's schema, and its meaning is plain.
package repair

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"mcpbridge/bridge/wire/rawjson"
)

// Mender returns a member's value in the form that clients accept, or nil to leave the member out.
type Mender func(value []byte) []byte

// Members has the Mender of each member that an object may have.
type Members map[string]Mender

// The menders of the values that MCP's types share.
var (
	String  = Only(rawjson.IsString)
	Object  = Only(rawjson.IsObject)
	Boolean = Only(func(value []byte) bool { return string(value) == "true" || string(value) == "false" })
	Size    = Only(isSize)

	Annotations = ObjectOf("", Members{
		"audience": ListOf(OneOf("user", "assistant")), "priority": Only(isPriority), "lastModified": Only(isTime),
	})
	Icons = ListOf(ObjectOf("src", Members{"mimeType": String, "sizes": ListOf(String), "theme": OneOf("light", "dark")}))
)

// UnlessSame keeps the original's bytes when its members are unchanged.
func UnlessSame(original []byte, members rawjson.Object) []byte {
	if mended := members.Bytes(); string(mended) != string(rawjson.Split(original).Bytes()) {
		return mended
	}
	return original
}

// Only leaves out a value that does not fit.
func Only(fits func([]byte) bool) Mender {
	return func(value []byte) []byte {
		if fits(value) {
			return value
		}
		return nil
	}
}

// OneOf leaves out any value but some strings.
func OneOf(texts ...string) Mender {
	return Only(func(value []byte) bool { return slices.Contains(texts, rawjson.String(value)) })
}

// ObjectOf mends an object's known members. needed, unless empty, names a string without which the object means nothing.
func ObjectOf(needed string, known Members) Mender {
	return func(value []byte) []byte {
		members := rawjson.Split(value)
		if !rawjson.IsObject(value) || needed != "" && !rawjson.IsString(members.Get(needed)) {
			return nil
		}
		if !known.mend(members) {
			return value
		}
		return members.Bytes()
	}
}

// mend changes members in place, and reports whether any needed it.
func (known Members) mend(members rawjson.Object) (changed bool) {
	for i, member := range members {
		if mend := known[member.Name]; mend != nil {
			members[i].Value = mend(member.Value)
			changed = changed || !bytes.Equal(members[i].Value, member.Value)
		}
	}
	return changed
}

// ListOf mends each item of a list.
func ListOf(mend Mender) Mender {
	return func(value []byte) []byte {
		if !rawjson.IsArray(value) {
			return nil
		}
		var items [][]byte
		changed := false
		for item := range rawjson.Elements(value) {
			mended := mend(item)
			changed = changed || string(mended) != string(item)
			if mended != nil {
				items = append(items, mended)
			}
		}
		if changed {
			return rawjson.Array(items)
		}
		return value
	}
}

func isPriority(value []byte) bool {
	number, ok := rawjson.Number(value)
	return ok && number >= 0 && number <= 1
}

func isSize(value []byte) bool {
	return rawjson.IsNumber(value) && !strings.ContainsAny(string(value), ".eE")
}

func isTime(value []byte) bool {
	_, err := time.Parse(time.RFC3339, rawjson.String(value))
	return err == nil
}
