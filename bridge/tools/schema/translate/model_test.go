package translate

import (
	"fmt"
	"strings"
	"testing"
)

func TestForModelWritesWhatEveryProviderTakes(t *testing.T) {
	const defs = `"$defs":{"n":{"type":"integer","description":"any"},"tree":{"type":"object","properties":{"up":{"$ref":"#/$defs/tree"}}}}`
	for property, want := range map[string]string{
		`{"type":"array"}`:                       `{"type":"array","items":{}}`,
		`{"type":["array","null"],"items":true}`: `{"type":["array","null"],"items":{}}`,
		`{"type":"array","items":[{"type":"number"},{"type":"number"}],"additionalItems":false}`: "" +
			`{"type":"array","prefixItems":[{"type":"number"},{"type":"number"}],"items":{"type":"number"},"maxItems":2}`,
		`{"$ref":"#/$defs/n","description":"own"}`:                 `{"description":"own","type":"integer"}`,
		`{"allOf":[{"$ref":"#/$defs/n"}],"default":1.0}`:           `{"default":1.0,"type":"integer","description":"any"}`,
		`{"$ref":"#/$defs/tree"}`:                                  `{"type":"object","properties":{"up":{"type":"object"}}}`,
		`{"$ref":"#/$defs/missing"}`:                               `{}`,
		`true`:                                                     `{}`,
		`{"type":"string","nullable":true,"required":true}`:        `{"type":["string","null"]}`,
		`{"type":"number","minimum":0,"exclusiveMinimum":true}`:    `{"type":"number","exclusiveMinimum":0}`,
		`{"pattern":"^\\p{L}+$"}`:                                  `{"description":"It must match ^\\p{L}+$"}`,
		`{"additionalProperties":{"anyOf":[{"type":"array"}]}}`:    `{"additionalProperties":{"anyOf":[{"type":"array","items":{}}]}}`,
		`{"default":{"type":"array"},"properties":{"items":true}}`: `{"default":{"type":"array"},"properties":{"items":{}}}`,
	} {
		got, _ := ForModel([]byte(`{` + defs + `,"properties":{"a":` + property + `}}`))
		want = `{"type":"object","properties":{"a":` + want + `}}`
		if string(got) != want {
			t.Errorf("%s gives %s, want %s", property, got, want)
		}
	}
}

func TestForModelMakesOneListOfAChoiceAndKeepsWhatItsPartsReferTo(t *testing.T) {
	got, _ := ForModel([]byte(`{"oneOf":[{"properties":{"k":{"const":1},"x":{"type":"string"}},"required":["k","x"]},
		{"properties":{"k":{"const":2},"y":{"$ref":"#/oneOf/0/properties/x"}},"required":["k"]}],"required":["z"]}`))
	const want = `{"type":"object","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"x":{"type":"string"},` +
		`"y":{"type":"string"},"z":{}},"required":["k","z"]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestForModelRenamesArgumentsAndRestoreGivesThemBack(t *testing.T) {
	long := strings.Repeat("x", 70)
	got, renamed := ForModel([]byte(`{"properties":{"$top":{},"_top":{},"ids[]":{},"` + long + `":{}},"required":["$top"]}`))
	want := `{"type":"object","properties":{"_top_4":{},"_top":{},"ids_":{},"` + long[:64] + `":{}},"required":["_top_4"]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	for given, want := range map[string]string{
		`{"_top_4":1,"_top":2,"ids_":[{"ids_":3}]}`: `{"$top":1,"_top":2,"ids[]":[{"ids_":3}]}`,
		`{"_top_4":1,"$top":2}`:                     `{"$top":2}`,
	} {
		if got := renamed.Restore([]byte(given)); string(got) != want {
			t.Errorf("%s gives %s", given, got)
		}
	}
}

func TestForModelBoundsReferencesThatDouble(t *testing.T) {
	var defs strings.Builder
	for i := range 100 {
		fmt.Fprintf(&defs, `"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}},`, i, i+1)
	}
	got, _ := ForModel([]byte(`{"$ref":"#/$defs/d0","$defs":{` + defs.String() + `"d100":{}}}`))
	if len(got) > 100_000 || strings.Count(string(got), `"a"`) != strings.Count(string(got), `"b"`) {
		t.Errorf("it has %d bytes, and begins %.200s", len(got), got)
	}
}
