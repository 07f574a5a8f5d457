package fileargs

import (
	"os"
	"strings"
	"testing"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

func TestFormOfAgreesWithTheClients(t *testing.T) {
	samples, err := os.ReadFile("testdata/forms.json")
	if err != nil {
		t.Fatal(err)
	}
	for text := range rawjson.Elements(rawjson.Trim(samples)) {
		sample := rawjson.Split(text)
		if got := FormOf(sample.Text("name"), sample.Get("schema"), sample.Text("tool")); string(got) != sample.Text("form") {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func nameForm(name string, form Form) ([]byte, error) {
	if form == "" {
		return nil, nil
	}
	return rawjson.Quote(string(form) + " of " + name), nil
}

func TestReplaceFindsReferencesAtAnyDepthAndKeepsAllElse(t *testing.T) {
	const tool = `{"inputSchema":{"$defs":{"page":{"properties":{"scan":{"anyOf":[{"type":"null"},{"contentEncoding":"base64"}]}}}},
		"properties":{"paths":{"items":{}},"pages":{"items":{"$ref":"#/$defs/page"}},"query":{},
		"inputs":{"description":"Each is a file:// URI","items":{}},"loop":{"$ref":"#/properties/loop"}}}}`
	const given = `{"n":1.10,"paths":["upload:a b","c"],"pages":[{"scan":"upload:é"}],"query":"upload:q","inputs":["upload:i"],` +
		`"loop":"upload:l","content":"see \"upload:x\""}`
	const want = `{"n":1.10,"paths":["path of a b","c"],"pages":[{"scan":"base64 of é"}],"query":"upload:q","inputs":["fileUri of i"],` +
		`"loop":"upload:l","content":"see \"upload:x\""}`
	if got, err := Replace([]byte(tool), []byte(given), nameForm); string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestReplaceBoundsTheReferences(t *testing.T) {
	given := `{"paths":[` + strings.Repeat(`"upload:a",`, maxReferences) + `"upload:a"]}`
	if _, err := Replace([]byte(`{}`), []byte(given), nameForm); !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}
