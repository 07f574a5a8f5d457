package load

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mcpbridge/bridge/config"

	"github.com/spf13/pflag"
)

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, envPrefix) || name == "REGION" || name == "MISSING" {
			must(os.Unsetenv(name))
		}
	}
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func write(dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func tryLoad(args ...string) (*config.Settings, error) {
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(fs)
	must(fs.Parse(args))
	return Settings(fs, fs.Args())
}

func mustLoad(t *testing.T, args ...string) *config.Settings {
	t.Helper()
	s, err := tryLoad(args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func loadYAML(t *testing.T, text string, args ...string) *config.Settings {
	t.Helper()
	return mustLoad(t, append([]string{"--config", write(t.TempDir(), "bridge.yaml", text)}, args...)...)
}

func named(t *testing.T, s *config.Settings, name string) *config.Server {
	t.Helper()
	i := slices.IndexFunc(s.Servers, func(s config.Server) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no server %q", name)
	}
	return &s.Servers[i]
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", words)
	}
	mentions(t, err.Error(), words...)
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%q shows a secret", err)
	}
}
