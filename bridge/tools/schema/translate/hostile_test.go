package translate

import (
	"fmt"
	"strings"
	"testing"
)

// repeated joins n copies of a format, in which #N is the copy's number.
func repeated(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#N", fmt.Sprint(i))
	}
	return strings.Join(parts, ",")
}

// hostileSchemas would make a careless translation grow, or work, out of proportion to them.
func hostileSchemas() map[string]string {
	long := `"` + strings.Repeat("x", 20_000) + `"`
	refs := `{"properties":{` + repeated(2000, `"p#N":{"$ref":"#/$defs/a"}`) + `},"$defs":{"a":`
	tuples := strings.Repeat(`{"items":false,"prefixItems":[`, 19) + `{}` + strings.Repeat(`]}`, 19)
	return map[string]string{
		"tuples in tuples": `{"properties":{"a":` + tuples + `}}`,
		"a long enum":      refs + `{"enum":[` + long + `]}}}`,
		"a long outline":   refs + `{"description":` + long + `,"items":{"$ref":"#/$defs/a"}}}}`,
		"many parts":       `{"allOf":[` + repeated(20_000, `{"properties":{"p#N":{}},"required":["p#N"]}`) + `]}`,
		"taken aliases":    `{"properties":{` + crowdedNames(12_000) + `}}`,
	}
}

func TestForModelGrowsInProportionToItsSchema(t *testing.T) {
	for name, schema := range hostileSchemas() {
		if got, _ := ForModel([]byte(schema)); len(got) > 4*len(schema)+maxGrowth {
			t.Errorf("%s: %d bytes become %d", name, len(schema), len(got))
		}
	}
}

func BenchmarkForModel(b *testing.B) {
	for name, schema := range hostileSchemas() {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(schema)))
			for b.Loop() {
				ForModel([]byte(schema))
			}
		})
	}
}

// crowdedNames are n properties that all become _, and those that have taken the first n aliases for it.
func crowdedNames(n int) string {
	var parts []string
	for i := range n {
		parts = append(parts, fmt.Sprintf(`"%c":{},"__%d":{}`, '一'+i, 2*n+i))
	}
	return strings.Join(parts, ",")
}

func TestForModelListsArgumentsThatOnlyAConditionOrASecondChoiceHas(t *testing.T) {
	for schema, want := range map[string]string{
		`{"allOf":[{"oneOf":[{"properties":{"a":{}}}]},{"oneOf":[{"properties":{"b":{}},"required":["b"]}]}]}`: "" +
			`{"a":{},"b":{}},"required":["b"]`,
		`{"properties":{"k":{"type":"string"}},"allOf":[{"if":{},"then":{"properties":{"k":{"const":"x"},"a":{}},"required":["a"]}},
			{"if":{},"then":{"properties":{"b":{"type":"array"}}},"else":{"properties":{"c":{}}}}]}`: "" +
			`{"k":{"type":"string"},"a":{},"b":{"type":"array","items":{}},"c":{}}`,
		`{"dependencies":{"a":{"properties":{"$b":{}}}}}`:                   `{"_b":{}}`,
		`{"properties":{"a":{"allOf":[{"anyOf":[{}]},{"anyOf":[{},{}]}]}}}`: `{"a":{"anyOf":[{}]}}`,
	} {
		got, _ := ForModel([]byte(schema))
		want = `{"type":"object","properties":` + want + `}`
		if string(got) != want {
			t.Errorf("%s gives %s, want %s", schema, got, want)
		}
	}
}

func TestForModelDoesNotJoinOneConditionToAnothersElse(t *testing.T) {
	got, _ := ForModel([]byte(`{"properties":{"a":{"allOf":[{"if":{"const":1},"then":{}},{"if":{"const":2},"else":{"const":3}}]}}}`))
	if want := `{"type":"object","properties":{"a":{"if":{"const":1},"then":{}}}}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
