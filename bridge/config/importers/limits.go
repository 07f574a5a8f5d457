package importers

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
)

// fileLimits are the keys outside a server's own that restrict it.
var fileLimits = []foreignKey{
	{
		"Gemini CLI, Claude Code, Copilot", "mcp.excluded excludeMCPServers disabledMcpServers disabledMcpjsonServers deniedMcpServers",
		func(t *translation, path string, servers *document.Node) { t.disableIf(t.isAmong(path, servers)) },
	},
	{
		"Gemini CLI, Claude Code, Copilot", "mcp.allowed allowMCPServers allowedMcpServers",
		func(t *translation, path string, servers *document.Node) { t.disableIf(!t.isAmong(path, servers)) },
	},
	{"Gemini CLI, VS Code", "admin.mcp.enabled chat.mcp.access", func(t *translation, _ string, setting *document.Node) {
		t.disableIf(slices.Contains([]string{"false", "none", "registry"}, setting.Text))
	}},
	{"Gemini CLI", "tools.exclude excludeTools", func(t *translation, _ string, names *document.Node) {
		t.deny(names.Texts())
		t.deny(t.toolsNamedBy(names.Texts(), "%s__", "mcp_%s_"))
	}},
	{"Claude Code", "permissions.deny", func(t *translation, _ string, rules *document.Node) {
		t.deny(t.toolsNamedBy(rules.Texts(), "mcp__%s__"))
	}},
	{"Claude Code", "permissions.ask", func(t *translation, path string, rules *document.Node) {
		t.ask(path, t.toolsNamedBy(rules.Texts(), "mcp__%s__"))
	}},
	{"Cursor", "permissions.deny", func(t *translation, _ string, rules *document.Node) {
		for _, rule := range rules.Texts() {
			t.deny(t.toolsNamedBy([]string{strings.TrimSuffix(rule, ")")}, "Mcp(%s:"))
		}
	}},
	{"opencode", "tools permission agent.build.tools agent.build.permission", applyRulesInOrder},
	{"Zed", "agent.profiles", func(t *translation, _ string, profiles *document.Node) {
		profile := profiles.Get(cmp.Or(t.file.Root.At("agent.default_profile").Value(), "write"))
		switched := map[string][]string{}
		for _, tool := range profile.Get("context_servers").Get(t.server.Key).Get("tools").Members() {
			switched[tool.Text] = append(switched[tool.Text], tool.Key)
		}
		t.deny(switched["false"])
		if profile.Get("enable_all_context_servers").Value() == "false" {
			t.allowOnly(switched["true"])
		}
	}},
	{"Zed", "agent.tool_permissions.tools", func(t *translation, path string, rules *document.Node) {
		for _, rule := range rules.Members() {
			switch tools := t.toolsNamedBy([]string{rule.Key}, "mcp:%s:"); rule.Get("default").Value() {
			case "deny":
				t.deny(tools)
			case "confirm":
				t.ask(path, tools)
			}
		}
	}},
	{"LibreChat", "mcpSettings.allowedDomains", func(t *translation, path string, domains *document.Node) {
		address, err := url.Parse(t.server.Get("url").Value())
		allows := func(domain string) bool {
			return err == nil && (config.Match(domain, address.Hostname()) || config.Match(domain, address.Host) ||
				config.Match(domain, config.Origin(address)))
		}
		if t.server.Get("url") != nil && len(domains.Texts()) > 0 && !slices.ContainsFunc(domains.Texts(), allows) {
			t.refusal = path + " does not list the server's host"
		}
	}},
}

func (t *translation) applyFileLimits() {
	for _, row := range fileLimits {
		for path := range strings.FieldsSeq(row.paths) {
			if value := cmp.Or(t.file.Root.At(path), t.file.Root.Get(path)); value != nil && value.Kind != document.Null {
				row.apply(t, path, value)
			}
		}
	}
}

// IsFileLimit reports whether the bridge reads a key of a file, or something below it.
func IsFileLimit(path string) bool {
	isRead := func(read string) bool { return read == path || strings.HasPrefix(read, path+".") }
	return path == "sandbox" || path != "mcp" && slices.ContainsFunc(fileLimits, func(row foreignKey) bool {
		return slices.ContainsFunc(strings.Fields(row.paths), isRead)
	})
}

func (t *translation) disableIf(condition bool) {
	if condition {
		t.server.Set("disabled", document.NewText("true"))
	}
}

// isAmong reads a list of names, or of maps that give a server's name, command or URL.
func (t *translation) isAmong(path string, servers *document.Node) bool {
	if !servers.Is(document.List) {
		t.refuse(path, "it must be a list")
	}
	command := slices.Concat(t.server.Get("command").Texts(), t.server.Get("args").Texts())
	return slices.ContainsFunc(servers.Items(), func(item *document.Node) bool {
		return strings.EqualFold(cmp.Or(item.Text, item.Get("serverName").Value()), t.server.Key) ||
			item.Get("serverCommand") != nil && slices.Equal(item.Get("serverCommand").Texts(), command) ||
			item.Get("serverUrl") != nil && config.Match(item.Get("serverUrl").Text, t.server.Get("url").Value())
	})
}

// toolsNamedBy turns globs on a program's own names for tools into globs on this server's. Each format makes such a name's prefix.
func (t *translation) toolsNamedBy(globs []string, formats ...string) (tools []string) {
	var prefixes []string
	for _, format := range formats {
		prefixes = append(prefixes, fmt.Sprintf(format, t.server.Key), fmt.Sprintf(format, config.SafeName(t.server.Key)))
	}
	for _, prefix := range slices.Compact(prefixes) {
		for _, glob := range globs {
			for cut := 1; cut <= len(glob); cut++ {
				if rest := glob[cut:]; config.Match(glob[:cut], prefix) && glob[cut-1] == '*' {
					tools = append(tools, "*"+rest)
				} else if config.Match(glob[:cut], prefix) && rest != "" {
					tools = append(tools, rest)
				}
			}
			if glob == strings.TrimSuffix(prefix, "__") {
				tools = append(tools, "*")
			}
		}
	}
	return tools
}

func (t *translation) deny(tools []string) {
	// The rest are rules about the program's own tools, such as run_shell_command(rm).
	tools = slices.DeleteFunc(tools, func(tool string) bool { return config.CheckGlobs([]string{tool}) != nil })
	if len(tools) > 0 {
		moveTo("deny")(t, "deny", document.NewList(tools))
	}
}

func (t *translation) allowOnly(tools []string) {
	if earlier := t.server.Get("allow"); earlier != nil {
		tools = slices.DeleteFunc(tools, func(tool string) bool {
			return !slices.ContainsFunc(earlier.Texts(), func(glob string) bool { return config.Match(glob, tool) })
		})
	}
	t.server.Set("allow", document.NewList(tools))
}

// applyRulesInOrder reads opencode's rules, of which the last that matches a tool decides.
func applyRulesInOrder(t *translation, path string, rules *document.Node) {
	if t.file.Root.Get("mcp").Get(t.server.Key) == nil {
		return
	}
	var allowed, denied []string
	deniesAll := false
	for _, rule := range append(slices.Clip(rules.Members()), &document.Node{Kind: document.Scalar, Key: "*", Text: rules.Text}) {
		tools, effects := t.toolsNamedBy([]string{rule.Key}, "%s_"), rule.Texts()
		isDenial := slices.Contains(effects, "false") || slices.Contains(effects, "deny")
		switch {
		case slices.Contains(effects, "ask"):
			t.ask(path, tools)
		case slices.Contains(effects, ""):
		case slices.Contains(tools, "*"):
			allowed, denied, deniesAll = nil, nil, isDenial
		case isDenial:
			denied = append(denied, tools...)
		default:
			allowed = append(allowed, tools...)
			denied = slices.DeleteFunc(denied, func(tool string) bool { return slices.Contains(tools, tool) })
		}
	}
	t.deny(denied)
	if deniesAll {
		t.allowOnly(allowed)
	}
}

// MergeProject puts Claude Code's settings for the working folder in place of those that it has for all.
func MergeProject(root *document.Node) {
	folder, _ := os.Getwd()
	project := root.Take("projects").Get(filepath.ToSlash(folder))
	for _, server := range project.Get("mcpServers").Members() {
		root.Section("mcpServers").Put(server.Key, server)
	}
	if disabled := project.Get("disabledMcpServers").Texts(); disabled != nil {
		root.Put("disabledMcpServers", document.NewList(append(disabled, root.Get("disabledMcpServers").Texts()...)))
	}
}

func (t *translation) ask(path string, tools []string) {
	if len(tools) > 0 {
		t.refuse(path, usePolicy)
	}
}
