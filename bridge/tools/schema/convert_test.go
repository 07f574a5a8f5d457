package schema

import (
	"strings"
	"testing"
)

func TestConvertMendsOnlyWhatTheSchemaRefuses(t *testing.T) {
	s := New([]byte(`{"$defs":{"n":{"type":"integer"}},"properties":{"n":{"$ref":"#/$defs/n"},"b":{"type":"boolean"},"s":{"type":"string"},
		"either":{"type":["string","number"]},"maybe":{"anyOf":[{"type":"number"},{"type":"null"}]},"any":{},"level":{"enum":[1,2]},
		"list":{"type":"array","items":{"$ref":"#"}},"old":{"type":"integer","nullable":true}}}`))
	for given, want := range map[string]string{
		`{"n":"3","b":"True","s":1.10}`:            `{"n":3,"b":true,"s":"1.10"}`,
		`{"n":"9007199254740993","level":"2"}`:     `{"n":9007199254740993,"level":2}`,
		`{"s":"3","either":"3","any":"3","x":"3"}`: `{"s":"3","either":"3","any":"3","x":"3"}`,
		`{"n":"three","b":"1","level":"007"}`:      `{"n":"three","b":"1","level":"007"}`,
		`{"n":null,"maybe":null,"old":null}`:       `{"maybe":null,"old":null}`,
		`{"list":"[{\"maybe\":\"0.5\"}]"}`:         `{"list":[{"maybe":0.5}]}`,
		`{"list":"[{\"n\":1,\"n\":2}]"}`:           `{"list":"[{\"n\":1,\"n\":2}]"}`,
	} {
		if got := string(s.Convert([]byte(given))); got != want {
			t.Errorf("%s became %s, want %s", given, got, want)
		}
	}
}

func TestNullableAllowsNull(t *testing.T) {
	s := New([]byte(`{"$defs":{"n":{"type":"integer"}},"properties":{"a":{"type":"string","nullable":true},
		"b":{"allOf":[{"$ref":"#/$defs/n"}],"nullable":true},"nullable":true,"c":{"type":"string","nullable":false}}}`))
	for given, faults := range map[string]int{`{"a":null,"b":null}`: 0, `{"a":1}`: 1, `{"b":"x"}`: 1, `{"c":null}`: 1} {
		if got := s.Check([]byte(given)); len(got) != faults {
			t.Errorf("%s gives %v", given, got)
		}
	}
}

func BenchmarkConvertNumbers(b *testing.B) {
	s := New([]byte(`{"properties":{"list":{"type":"array","items":{"type":"number"}}}}`))
	arguments := []byte(`{"list":[` + strings.Repeat("1,", 15<<19) + `1]}`)
	b.ReportAllocs()
	for b.Loop() {
		s.Convert(arguments)
	}
}

func TestConvertPassesOnWhatIsBeyondItsSteps(t *testing.T) {
	s := New([]byte(`{"properties":{"list":{"type":"array","items":{"type":"number"}}}}`))
	rest := strings.Repeat(",1", maxSteps) + `,"2"],"z":null}`
	if got := s.Convert([]byte(`{"list":["1"` + rest)); string(got) != `{"list":[1`+rest {
		t.Errorf("got %s…%s", got[:20], got[len(got)-20:])
	}
}
