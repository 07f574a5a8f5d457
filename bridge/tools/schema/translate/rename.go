package translate

import (
	"regexp"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
	"mcpbridge/bridge/wire/rawjson"
)

// Anthropic refuses an argument whose name breaks these rules. It does not look at deeper properties.
const maxArgumentName = 64

var refusedInName = regexp.MustCompile(`[^a-zA-Z0-9_.-]+`)

// Renamed has the tool's own name for each argument that a model knows by another.
type Renamed map[string]string

// Restore gives arguments their own names back.
func (r Renamed) Restore(arguments []byte) []byte {
	if len(r) == 0 || !rawjson.IsObject(arguments) {
		return arguments
	}
	var restored rawjson.Object
	for name, value := range rawjson.Members(arguments) {
		if own, isRenamed := r[name]; isRenamed {
			if rawjson.Get(arguments, own) != nil { // two members of one name could get past a rule
				continue
			}
			name = own
		}
		restored = append(restored, rawjson.Field(name, value))
	}
	return restored.Bytes()
}

func renameArguments(schema *jsontree.Node) Renamed {
	properties := schema.Get("properties").Members
	free := namer{taken: map[string]bool{}}
	renamed, aliases := Renamed{}, map[string]string{}
	for _, m := range properties {
		free.take(m.Name)
	}
	for i, m := range properties {
		if m.Name != "" && len(m.Name) <= maxArgumentName && !refusedInName.MatchString(m.Name) {
			continue
		}
		alias := free.takeFree(refusedInName.ReplaceAllString(m.Name, "_"))
		properties[i].Name, renamed[alias], aliases[m.Name] = alias, m.Name, alias
	}
	required := schema.Get("required").List()
	for i, name := range required {
		if alias := aliases[name.Text()]; alias != "" {
			required[i] = jsontree.String(alias)
		}
	}
	return renamed
}

// namer gives out free names. Names that differ only in case count as one, as they do in a call.
type namer struct {
	taken map[string]bool
	// suffix only grows, so that a crowd of like names does not try the same numbers again and again.
	suffix int
}

func (n *namer) take(name string) { n.taken[strings.ToLower(name)] = true }

func (n *namer) takeFree(wanted string) string {
	name := wanted[:min(len(wanted), maxArgumentName)]
	n.suffix = max(n.suffix, len(n.taken))
	for name == "" || n.taken[strings.ToLower(name)] {
		suffix := "_" + strconv.Itoa(n.suffix)
		name = wanted[:min(len(wanted), maxArgumentName-len(suffix))] + suffix
		n.suffix++
	}
	n.take(name)
	return name
}
