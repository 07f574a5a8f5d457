package harness

import (
	"strings"
	"testing"
)

// Output is what a finished program left.
type Output struct {
	t              testing.TB
	Code           int
	Stdout, Stderr string
}

// Run runs a bridge command to its end.
func Run(t testing.TB, args ...string) Output {
	t.Helper()
	return RunWith(t, Options{Args: args})
}

// RunWith is Run with an environment, a folder or input.
func RunWith(t testing.TB, o Options) Output {
	t.Helper()
	o.Args = append([]string{Binary(t)}, o.Args...)
	return Spawn(t, o).Wait(t)
}

// Exec runs any command line to its end.
func Exec(t testing.TB, command []string, env ...string) Output {
	t.Helper()
	return Spawn(t, Options{Args: command, Env: env}).Wait(t)
}

// Want checks the exit status.
func (o Output) Want(code int) Output {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("exit status %d, want %d; stdout:\n%s", o.Code, code, clip(o.Stdout, 4000))
	}
	return o
}

// Fails checks that the program failed, and that stderr holds each text.
func (o Output) Fails(texts ...string) Output {
	o.t.Helper()
	if o.Code <= 0 {
		o.t.Fatalf("exit status %d, want a failure; stdout:\n%s", o.Code, clip(o.Stdout, 4000))
	}
	Contains(o.t, o.Stderr, texts...)
	return o
}

// JSON is stdout as a JSON value.
func (o Output) JSON() Value { return Parse(o.t, o.Stdout) }

// Contains checks that s holds each text.
func Contains(t testing.TB, s string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(s, text) {
			t.Fatalf("%q is missing from:\n%s", clip(text, 500), clip(s, 4000))
		}
	}
}

// Lacks checks that s holds none of the texts.
func Lacks(t testing.TB, s string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(s, text) {
			t.Fatalf("%q must not be in:\n%s", text, clip(s, 4000))
		}
	}
}
