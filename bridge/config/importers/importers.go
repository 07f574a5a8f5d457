// Package importers rewrites another program's servers into the bridge's own keys. keys.go has the keys of a server,
// and limits.go those of a file. A key that restricts a server or gives it a credential is never passed over.
package importers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"
)

// File is another program's.
type File struct {
	Path string
	Root *document.Node
}

// program is another program whose files need more than that.
type program struct {
	name string
	// yaml tells its YAML files from the bridge's.
	yaml func(root *document.Node) bool
	// writes tells its files from other programs', by their path or their keys.
	writes func(f File) bool
	// variables rewrite its own forms of a variable.
	variables []variableForm
}

var programs = []program{
	{name: "Continue", yaml: func(root *document.Node) bool {
		return root.Get("mcpServers").Is(document.List) && root.Get("name") != nil
	}},
	{name: "Goose", yaml: func(root *document.Node) bool { return root.Get("extensions").Is(document.Object) }},
	{name: "LibreChat", yaml: func(root *document.Node) bool { return strings.Count(root.Get("version").Value(), ".") == 2 }},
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
func marked(word string, keys ...string) func(File) bool {
	return func(f File) bool {
		place := filepath.Base(filepath.Dir(f.Path)) + "/" + filepath.Base(f.Path)
		return strings.Contains(place, word) || slices.ContainsFunc(f.Root.Get("mcpServers").Members(), func(server *document.Node) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return server.Get(key) != nil })
		})
	}
}

// IsForeignYAML reports whether a YAML file has the marks of another program's.
func IsForeignYAML(root *document.Node) bool {
	return slices.ContainsFunc(programs, func(p program) bool { return p.yaml != nil && p.yaml(root) })
}

// translation is one server of another program's file, on its way into the bridge's keys.
type translation struct {
	file   File
	server *document.Node
	// refusal says why the server must not start.
	refusal  string
	isOwnKey func(key string) bool
}

// Translate rewrites a server in place. isOwnKey knows the keys that the bridge has for one.
func Translate(f File, server *document.Node, isOwnKey func(key string) bool) (refusal string) {
	t := &translation{file: f, server: server, isOwnKey: isOwnKey}
	t.rewriteKeys()
	t.applyFileLimits()
	forms := slices.Clone(commonVariables)
	for _, p := range programs {
		if p.writes != nil && p.writes(f) {
			forms = append(forms, p.variables...)
		}
	}
	rewriteTexts(server, forms)
	for _, header := range server.Get("headers").Members() {
		header.Text = bareCredential.ReplaceAllString(header.Text, "${1}$${env:$2}")
	}
	for _, text := range slices.Concat(server.Get("headers").Texts(), server.Get("env").Texts(), server.Get("url").Texts()) {
		if found := template.FindString(text); found != "" {
			t.refuse(found, "write ${VAR}, ${principal}, ${secret:NAME}, ${claim:NAME} or ${header:NAME} in its place")
		}
	}
	return t.refusal
}

func (t *translation) refuse(key, remedy string) {
	t.refusal = cmp.Or(t.refusal, fmt.Sprintf("the bridge cannot honour %s, and will not run the server without it: %s", key, remedy))
}

func rewriteTexts(n *document.Node, forms []variableForm) {
	if n == nil {
		return
	}
	for _, form := range forms {
		n.Text = form.pattern.ReplaceAllStringFunc(n.Text, func(found string) string {
			return form.rewrite(form.pattern.FindStringSubmatch(found)[1])
		})
	}
	for _, child := range n.Children {
		rewriteTexts(child, forms)
	}
}

func isSet(name string) bool {
	_, set := os.LookupEnv(name)
	return set
}
