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
	taken, renamed, aliases := map[string]bool{}, Renamed{}, map[string]string{}
	for _, m := range properties {
		taken[strings.ToLower(m.Name)] = true
	}
	for i, m := range properties {
		if m.Name != "" && len(m.Name) <= maxArgumentName && !refusedInName.MatchString(m.Name) {
			continue
		}
		alias := freeName(refusedInName.ReplaceAllString(m.Name, "_"), taken)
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

// freeName takes the name that it gives. Names that differ only in case count as one, as they do in a call.
func freeName(wanted string, taken map[string]bool) string {
	name := wanted[:min(len(wanted), maxArgumentName)]
	for n := len(taken); name == "" || taken[strings.ToLower(name)]; n++ {
		suffix := "_" + strconv.Itoa(n)
		name = wanted[:min(len(wanted), maxArgumentName-len(suffix))] + suffix
	}
	taken[strings.ToLower(name)] = true
	return name
}
