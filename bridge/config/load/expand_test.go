package load

import (
	"regexp"
	"strings"
	"testing"

	"mcpbridge/bridge/config"

	"pgregory.net/rapid"
)

var expansions = map[string]string{
	"${A}-${env:A}": "a-a", "${MISSING:-d}": "d", "${EMPTY:-d}": "d", "${EMPTY}": "", "${A:-${MISSING}}": "a",
	"${MISSING:-${env:MISSING:-${A}}}!": "a!", `${MISSING:-{"k":1}}`: `{"k":1}`, "$A pa$$word": "$A pa$$word", "$${A}": "${A}",
	"${1} ${x%%y} ${": "${1} ${x%%y} ${", "${SLY}": "${principal}${A}", "${workspaceFolder}/x": "/w/x", "${input:my-id}": "i",
}

func setVariables(t testing.TB) {
	for name, value := range map[string]string{"A": "a", "EMPTY": "", "SLY": "${principal}${A}", "BRIDGE_INPUT_MY_ID": "i"} {
		t.Setenv(name, value)
	}
}

func expandText(text string) (string, error) {
	pieces, err := (&expander{file: &file{workspace: "/w"}}).expand(text)
	if err != nil {
		return "", err
	}
	return plain(pieces)
}

func TestVariablesExpandOnce(t *testing.T) {
	setVariables(t)
	for text, want := range expansions {
		got, err := expandText(text)
		equal(t, []any{got, err}, []any{want, nil})
	}
	for text, cause := range map[string]string{
		"${MISSING}": "MISSING", "${input:api.key}": "BRIDGE_INPUT_API_KEY", "${A:-x": "closing", "${command:pick}": "editor",
		strings.Repeat("${MISSING:-", 20) + strings.Repeat("}", 20): "deep",
	} {
		_, err := expandText(text)
		refused(t, err, cause)
	}
}

func FuzzExpand(f *testing.F) {
	setVariables(f)
	for text := range expansions {
		f.Add(text)
	}
	f.Add("${header:X-A}${principal:-x}$$${A}\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := expandText(text); !strings.Contains(text, "${") && (err != nil || got != text) {
			t.Errorf("text without a variable became %q, %v", got, err)
		}
		if got, err := expandText(strings.ReplaceAll(text, "${", "$${")); err != nil || got != text {
			t.Errorf("escaped text became %q, %v", got, err)
		}
		if strings.ContainsRune(text, 0) {
			return
		}
		t.Setenv("FUZZED", text)
		if got, err := expandText("<${FUZZED}>"); err != nil || got != "<"+text+">" {
			t.Errorf("a variable's value became %q, %v", got, err)
		}
	})
}

func TestGlobsAgreeWithRegularExpressions(t *testing.T) {
	patterns := rapid.StringOfN(rapid.RuneFrom([]rune("ab*?é/")), 0, 6, -1)
	names := rapid.StringOfN(rapid.RuneFrom([]rune("ab*é/\n")), 0, 6, -1)
	for seed := range 5000 {
		pattern, name := patterns.Example(seed), names.Example(seed+5000)
		want := regexp.MustCompile("(?s)^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(name)
		if config.Match(pattern, name) != want {
			t.Fatalf("Match(%q, %q) is not %v", pattern, name, want)
		}
	}
	equal(t, config.Match(strings.Repeat("*a", 100)+"b", strings.Repeat("a", 10000)), false)
}

func TestDenyWinsAndAnEmptyAllowListAllowsNothing(t *testing.T) {
	s := loadYAML(t, "servers:\n  a: {command: x, allow: ['read*'], deny: ['*secret']}\n  b: {command: x, allow: []}")
	a := named(t, s, "a")
	exposed := []bool{a.Exposes("read"), a.Exposes("read_secret"), a.Exposes("write"), named(t, s, "b").Exposes("read")}
	equal(t, exposed, []bool{true, false, false, false})
}
