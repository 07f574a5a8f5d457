package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Another program's file is rewritten into the bridge's own keys before it is decoded. foreign_keys.go has the keys of a server,
// and foreign_limits.go those of a file. A key that restricts a server or gives it a credential is never passed over.

// program is another program whose files need more than that.
type program struct {
	name string
	// yaml tells its YAML files from the bridge's.
	yaml func(root *node) bool
	// writes tells its files from other programs', by their path or their keys.
	writes func(f *file) bool
	// variables rewrite its own forms of a variable.
	variables []variableForm
}

var programs = []program{
	{name: "Continue", yaml: func(root *node) bool { return root.get("mcpServers").is(list) && root.get("name") != nil }},
	{name: "Goose", yaml: func(root *node) bool { return root.get("extensions").is(object) }},
	{name: "LibreChat", yaml: func(root *node) bool { return strings.Count(root.get("version").value(), ".") == 2 }},
	{name: "Gemini CLI", writes: marked("gemini", "httpUrl", "includeTools", "excludeTools", "trust"), variables: shellVariables},
	{name: "Copilot", writes: marked("copilot", "tools"), variables: shellVariables},
}

type variableForm struct {
	pattern *regexp.Regexp
	// rewrite gets the name, or the path of a file.
	rewrite func(name string) string
}

func asVariable(name string) string { return "${env:" + name + "}" }

var (
	bareName = regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	// shellVariables leave a name that is not set as it is, since it may be meant for a shell.
	shellVariables = []variableForm{{bareName, func(name string) string {
		if isSet(name) {
			return asVariable(name)
		}
		return "$" + name
	}}}
	// commonVariables cannot be mistaken, so they hold in every other program's file.
	commonVariables = []variableForm{
		{regexp.MustCompile(`\$?\{env:(\w+)\}`), asVariable},                                                     // opencode
		{regexp.MustCompile(`\$?\{file:([^{}]+)\}`), func(path string) string { return "${file:" + path + "}" }}, // opencode
		{regexp.MustCompile(`\$\{\{\s*secrets\.(\w+)\s*\}\}`), asVariable},                                       // Continue
		{regexp.MustCompile(`^(COPILOT_MCP_\w+)$`), asVariable},                                                  // Copilot's coding agent
	}
	// bareCredential is a header whose whole credential is a variable, as in Bearer $TOKEN. No program's user means that as it is.
	bareCredential = regexp.MustCompile(`^(\w+ )?\$([A-Za-z_]\w*)$`)
	// template is what LibreChat and Continue fill in for each user.
	template = regexp.MustCompile(`\{\{\s*[A-Za-z][\w.]*\s*\}\}`)
)

// marked finds a program's files by a word in their name or folder, or by keys that only its servers have.
func marked(word string, keys ...string) func(*file) bool {
	return func(f *file) bool {
		place := filepath.Base(filepath.Dir(f.path)) + "/" + filepath.Base(f.path)
		return strings.Contains(place, word) || slices.ContainsFunc(f.root.get("mcpServers").members(), func(server *node) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return server.get(key) != nil })
		})
	}
}

// isForeignYAML is false for any file with one of the bridge's settings, which must never be passed over.
func isForeignYAML(root *node) bool {
	for _, f := range fieldsOf(reflect.TypeFor[Settings]()) {
		if key := f.keys[0]; root.get(key) != nil && key != "rateLimits" { // LibreChat has that key too
			return false
		}
	}
	return slices.ContainsFunc(programs, func(p program) bool { return p.yaml != nil && p.yaml(root) })
}

// translation is one server of another program's file, on its way into the bridge's keys.
type translation struct {
	file   *file
	server *node
	// refusal says why the server must not start.
	refusal string
}

// translate rewrites a server in place.
func translate(f *file, server *node) (refusal string) {
	t := &translation{file: f, server: server}
	t.rewriteKeys()
	t.applyFileLimits()
	forms := slices.Clone(commonVariables)
	for _, p := range programs {
		if p.writes != nil && p.writes(f) {
			forms = append(forms, p.variables...)
		}
	}
	server.rewriteTexts(forms)
	for _, header := range server.get("headers").members() {
		header.text = bareCredential.ReplaceAllString(header.text, "${1}$${env:$2}")
	}
	for _, text := range slices.Concat(server.get("headers").texts(), server.get("env").texts(), server.get("url").texts()) {
		if found := template.FindString(text); found != "" {
			t.refuse(found, "write ${VAR}, ${principal}, ${secret:NAME}, ${claim:NAME} or ${header:NAME} in its place")
		}
	}
	return t.refusal
}

func (t *translation) refuse(key, remedy string) {
	t.refusal = cmp.Or(t.refusal, fmt.Sprintf("the bridge cannot honour %s, and will not run the server without it: %s", key, remedy))
}

func (n *node) rewriteTexts(forms []variableForm) {
	if n == nil {
		return
	}
	for _, form := range forms {
		n.text = form.pattern.ReplaceAllStringFunc(n.text, func(found string) string {
			return form.rewrite(form.pattern.FindStringSubmatch(found)[1])
		})
	}
	for _, child := range n.children {
		child.rewriteTexts(forms)
	}
}

func isSet(name string) bool {
	_, set := os.LookupEnv(name)
	return set
}
