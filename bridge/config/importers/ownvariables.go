package importers

import (
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"
)

var (
	bracedName = regexp.MustCompile(`(\$?\$\{\w+\})`)
	mcpRemote  = regexp.MustCompile(`(^|[/\\ ])mcp-remote($|[@. ])`)
	// perCaller finds a variable that has another value for each caller.
	perCaller = regexp.MustCompile(`\$\{(principal\}|secret:|header:|claim:)`)
)

// LeaveOwnVariables keeps ${NAME} in args as it is if it means the entry's own env. The server then expands it, as mcp-remote does.
func LeaveOwnVariables(server *document.Node) {
	words := slices.Concat(server.Get("command").Texts(), server.Get("args").Texts())
	expandsItself := slices.ContainsFunc(words, mcpRemote.MatchString)
	rewriteTexts(server.Get("args"), []variableForm{{bracedName, func(written string) string {
		name, isReference := strings.CutPrefix(strings.TrimSuffix(written, "}"), "${")
		isBuiltIn := slices.Contains([]string{"userDir", "serverDir", "workspaceFolder"}, name)
		own := server.Get("env").Get(name)
		if !isReference || isBuiltIn || own == nil || own.Kind == document.Null {
			return written
		}
		if slices.Contains([]string{written, asVariable(name), "$" + name}, own.Text) { // it is the bridge's own, passed on
			return written
		}
		// The bridge's variable of the same name would send the operator's credential in place of the entry's, or of a user's.
		if !isSet(name) || expandsItself || perCaller.MatchString(own.Text) {
			return "$" + written
		}
		return written
	}}})
}
