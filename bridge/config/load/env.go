package load

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"

	"github.com/subosito/gotenv"
)

var bareVariable = regexp.MustCompile(`^\$[A-Za-z_]\w*$`)

// readEnv builds a server's environment. From weakest to strongest: inherited, env_vars, envFile, env.
func (l *loader) readEnv(e *entry, d *decoder, path string) error {
	e.Env = map[string]string{}
	for _, name := range e.PassEnv {
		// Like Codex, whose key this is, pass over a name that is not set.
		if value, set := os.LookupEnv(name); set && !l.private(name, value) {
			e.Env[name] = value
		}
	}
	if e.EnvFile != "" {
		// Listed even when missing, so that a watch sees it appear.
		if !slices.Contains(l.Files, e.EnvFile) {
			l.Files = append(l.Files, e.EnvFile)
		}
		if err := readEnvFile(e.EnvFile, e.Env); err != nil {
			e.fail(fmt.Sprintf("envFile %s %v", config.HideSecrets(e.EnvFile, d.secrets), err))
		}
		// A project's .env often serves the bridge too.
		maps.DeleteFunc(e.Env, l.private)
	}
	if e.Wasm == "" {
		e.Inherited = l.inherited(e.InheritEnv)
	}
	if e.RawEnv == nil {
		return nil
	}
	if err := d.expect(e.RawEnv, path, document.Object); err != nil {
		return err
	}
	for _, n := range e.RawEnv.Children {
		if err := e.setVariable(d, n, document.Join(path, n.Key)); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) setVariable(d *decoder, n *document.Node, path string) error {
	if name, _, _ := strings.Cut(n.Key, "="); name == "" || name != n.Key || strings.ContainsRune(n.Key+n.Text, 0) {
		return d.errorf(n, strings.TrimSuffix(path, n.Key)+name, "a variable needs a name without =, and cannot hold a NUL character")
	}
	if err := d.expect(n, path, document.Scalar); err != nil {
		return err
	}
	delete(e.Env, n.Key)
	if n.Kind == document.Null {
		e.Inherited = slices.DeleteFunc(e.Inherited, func(pair string) bool { return strings.HasPrefix(pair, n.Key+"=") })
		return nil
	}
	text := n.Text
	if bareVariable.MatchString(text) {
		text = "${env:" + text[1:] + "}"
	}
	pieces, err := d.expand(text)
	if err != nil {
		return d.variableError(n, path, err)
	}
	e.Env[n.Key], err = d.join(pieces, true, true)
	return err
}

func readEnvFile(path string, into map[string]string) error {
	text, err := document.ReadText(path)
	if err != nil {
		return err
	}
	// gotenv would expand the $1 in a password and drop the backslashes of a Windows path, so both are hidden from it.
	hidden := strings.NewReplacer("$", "\x00d", `\n`, `\n`, `\r`, `\r`, `\"`, `\"`, `\\`, "\x00b\x00b", `\`, "\x00b").Replace(string(text))
	env, err := gotenv.Unmarshal(hidden)
	if err != nil {
		// gotenv's message repeats the line, which may be a secret.
		return errors.New("has a line that is not NAME=value, an unclosed quote, or a line above 64KiB")
	}
	restore := strings.NewReplacer("\x00d", "$", "\x00b", `\`)
	for name, value := range env {
		into[name] = restore.Replace(value)
	}
	return nil
}
