package serverlog

import (
	"strings"
	"testing"
)

func TestTheLineThatExplainsAFailureIsPicked(t *testing.T) {
	for stderr, want := range map[string]string{
		"loader:1\n throw err;\n ^\nError: Cannot find module 'x'\n at f\n}\nNode.js v22":          "Error: Cannot find module 'x'",
		"starting; no errors\nTraceback (most recent call last):\n  File \"a\"\nKeyError: 'TOKEN'": "KeyError: 'TOKEN'",
		"npm warn deprecated error\nnpm error code E404\nnpm error 404 Not Found\nnpm error A log": "npm error 404 Not Found",
		"hello\nset API_KEY first": "set API_KEY first",
	} {
		if got := (&Stderr{lines: strings.Split(stderr, "\n")}).Explanation(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
