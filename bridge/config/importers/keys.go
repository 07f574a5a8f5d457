package importers

import (
	"cmp"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"
)

// foreignKey is a key of a server that another program has. It is taken out of the server, and given to apply.
type foreignKey struct {
	programs, paths string
	apply           func(t *translation, path string, value *document.Node)
}

const (
	useHeaders = "put the credential in headers, as in Bearer ${TOKEN}"
	usePolicy  = "write a policy rule with effect: ask in the bridge's settings, and remove this key"
)

var foreignKeys = []foreignKey{
	{"opencode, Zed", "command", splitCommand},
	{"Goose", "cmd", moveTo("command")},
	{"Goose", "uri", moveTo("url")},
	{"opencode", "environment", moveTo("env")},
	{"Goose", "envs", func(t *translation, path string, variables *document.Node) {
		moveTo("env")(t, path, variables)
		for _, header := range t.server.Get("headers").Members() {
			header.Text = os.Expand(header.Text, func(name string) string { return cmp.Or(variables.Get(name).Value(), asVariable(name)) })
		}
	}},
	{"Codex, Continue", "http_headers requestOptions.headers", moveTo("headers")},
	{"Codex", "env_vars", passVariables},
	{"Goose", "env_keys", func(t *translation, _ string, names *document.Node) {
		for _, name := range names.Texts() {
			t.server.Set("env."+name, document.NewText(asVariable(name)))
		}
	}},
	{"Codex", "bearer_token_env_var", func(t *translation, _ string, name *document.Node) { t.bear(asVariable(name.Text)) }},
	{"Codex", "bearer_token", func(t *translation, _ string, token *document.Node) { t.bear(token.Text) }},
	{"Codex", "env_http_headers", func(t *translation, _ string, headers *document.Node) {
		for _, header := range headers.Members() {
			t.server.Section("headers").Put(header.Key, document.NewText(asVariable(header.Text)))
		}
	}},
	{"Continue, LibreChat", "apiKey", useAPIKey},

	{"opencode, Gemini CLI, LibreChat", "oauth", keepOAuth},
	{"Codex, Zed, LibreChat, Cursor, Copilot, Goose", "oauth.client_id auth.CLIENT_ID oauthClientId client_id", moveTo("oauth.clientId")},
	{"Codex, Zed, LibreChat, Cursor", "oauth.client_secret auth.CLIENT_SECRET", moveTo("oauth.clientSecret")},
	{"Goose", "client_secret_key", func(t *translation, _ string, name *document.Node) {
		t.server.Set("oauth.clientSecret", document.NewText(asVariable(name.Text)))
	}},
	{"Claude Code, opencode, Cursor, Copilot, Codex", "oauth.scopes oauth.scope auth.scopes oauthScopes scopes",
		func(t *translation, _ string, v *document.Node) {
			t.server.Set("oauth.scopes", document.NewList(strings.Fields(strings.Join(v.Texts(), " "))))
		}},
	{"Copilot", "oauthGrantType", moveTo("oauth.grant")},
	{"Codex", "oauth.authorization_server_issuer", moveTo("oauth.issuer")},
	{"Codex", "oauth_resource", moveTo("oauth.resource")},
	{
		"Gemini CLI, LibreChat, Claude Code, Codex",
		"oauth.authorizationUrl oauth.tokenUrl oauth.audiences oauth.authorization_url oauth.token_url oauth.authServerMetadataUrl " +
			"oauth_headers",
		cannotHonour("remove it if the server names its authorization server itself, or set oauth.issuer; otherwise " + useHeaders),
	},
	{"Claude Code, Codex", "headersHelper http_headers_helper", cannotHonour(useHeaders + ", or as in Bearer ${file:PATH}")},
	{"Gemini CLI, Copilot, LibreChat", "authProviderType targetServiceAccount oidc obo",
		cannotHonour(useHeaders, "dynamic_discovery", "false")},
	{"Codex", "auth", cannotHonour(useHeaders, "oauth")},
	{"LibreChat", "customUserVars", readUserVariables},
	{"mcpo", "client_header_forwarding", cannotHonour("use ${header:NAME} for what each user brings")},
	{"Continue", "requestOptions.proxy", moveTo("proxy")},
	{"Continue", "requestOptions.clientCertificate", cannotHonour("use a proxy that holds the certificate")},

	{"Copilot, Codex", "tools", limitTools},
	{"Goose", "available_tools", func(t *translation, _ string, tools *document.Node) {
		if len(tools.Children) > 0 { // an empty list means all
			t.server.Set("allow", tools)
		}
	}},
	{"Gemini CLI, Cline, Windsurf, Codex", "excludeTools disabledTools disabled_tools", moveTo("deny")},
	{"Codex", "default_tools_approval_mode", cannotHonour(usePolicy, "auto", "approve")},
	{"Codex, Copilot", "omit_tools_from filterMapping", cannotHonour("use deny, or the bridge's scan", "none")},
	{"Codex, Zed, Goose", "experimental_environment environment_id remote socket",
		cannotHonour("run the bridge where the server should", "local", "false")},
	{"VS Code", "sandboxEnabled", applyEditorSandbox},
	{"VS Code", "sandbox.filesystem sandbox.network", func(t *translation, path string, rules *document.Node) {
		t.server.Set(path, rules)
		applyEditorSandbox(t, path, document.NewText("true"))
	}},
}

// weighty matches a key that no row knows, but whose name says that it cannot be passed over.
var weighty = regexp.MustCompile(`(?i)(token|secret|password|credentials?|api_?key)(_?env(_?var)?|_?file)?$|^sandbox.|^read_?only$|` +
	`^(allow|den|block|exclude|include|disable|enable)[a-z]*_?(tools|list)$`)

func (t *translation) rewriteKeys() {
	for _, row := range foreignKeys {
		for path := range strings.FieldsSeq(row.paths) {
			if value := t.server.Take(path); value != nil && value.Kind != document.Null {
				row.apply(t, path, value)
			}
		}
	}
	for _, member := range t.server.Members() {
		if !t.isOwnKey(member.Key) && weighty.MatchString(member.Key) && len(member.Texts()) > 0 && member.Text != "false" {
			t.refuse(member.Key, "write it with env, headers, allow, deny or sandbox")
		}
	}
}

// moveTo adds to a list or a map that is already there.
func moveTo(path string) func(*translation, string, *document.Node) {
	return func(t *translation, _ string, value *document.Node) {
		if earlier := t.server.At(path); earlier.Is(value.Kind) {
			value.Children = slices.Concat(earlier.Children, value.Children)
		}
		t.server.Set(path, value)
	}
}

// cannotHonour lets only the harmless values pass.
func cannotHonour(remedy string, harmless ...string) func(*translation, string, *document.Node) {
	return func(t *translation, path string, value *document.Node) {
		if slices.ContainsFunc(value.Texts(), func(text string) bool { return !slices.Contains(harmless, text) }) {
			t.refuse(path, remedy)
		}
	}
}

func (t *translation) bear(token string) {
	t.server.Set("headers.Authorization", document.NewText("Bearer "+token))
}

// splitCommand reads a list of words, and a map with path, args and env.
func splitCommand(t *translation, path string, command *document.Node) {
	switch {
	case command.Is(document.List) && len(command.Children) > 0:
		t.server.Set("args",
			&document.Node{Kind: document.List, Children: slices.Concat(command.Children[1:], t.server.Get("args").Items())})
		command = command.Children[0]
	case command.Is(document.Object):
		executable := command.Take("path")
		for _, member := range command.Children {
			t.server.Put(member.Key, member)
		}
		command = cmp.Or(executable, &document.Node{})
	}
	t.server.Set(path, command)
}

// passVariables reads names, and maps with a name and a source.
func passVariables(t *translation, path string, names *document.Node) {
	for i, item := range names.Items() {
		if item.Get("source").Value() == "remote" {
			t.refuse(path, "a variable can come only from the bridge's own environment")
		}
		names.Children[i] = cmp.Or(item.Get("name"), item)
	}
	t.server.Set(path, names)
}

func useAPIKey(t *translation, path string, key *document.Node) {
	secret := cmp.Or(key.Text, key.Get("key").Value())
	if key.Get("source").Value() == "user" {
		secret = "${secret:apiKey}"
		t.server.Set("secrets.apiKey.title", document.NewText("API key"))
	}
	switch kind := key.Get("authorization_type").Value(); {
	case secret == "":
		t.refuse(path, "give the key, or use ${secret:NAME} for one that each user has")
	case kind == "custom":
		t.server.Section("headers").Put(key.Get("custom_header").Value(), document.NewText(secret))
	case kind == "basic":
		t.server.Set("headers.Authorization", document.NewText("Basic "+secret))
	default:
		t.bear(secret)
	}
}

// readUserVariables makes a secret of each that the server uses.
func readUserVariables(t *translation, path string, variables *document.Node) {
	for _, variable := range variables.Members() {
		used := regexp.MustCompile(`\{\{\s*(` + regexp.QuoteMeta(variable.Key) + `)\s*\}\}`)
		if slices.ContainsFunc(slices.Concat(t.server.Get("args").Texts(), t.server.Get("url").Texts()), used.MatchString) {
			t.refuse(path+"."+variable.Key, "a user's secret can stand only in env and headers")
		}
		if !slices.ContainsFunc(slices.Concat(t.server.Get("env").Texts(), t.server.Get("headers").Texts()), used.MatchString) {
			continue
		}
		t.server.Section("secrets").Put(variable.Key, variable)
		asSecret := []variableForm{{used, func(name string) string { return "${secret:" + name + "}" }}}
		rewriteTexts(t.server.Get("env"), asSecret)
		rewriteTexts(t.server.Get("headers"), asSecret)
	}
}

// keepOAuth drops a switch. The bridge signs in when the server asks for that.
func keepOAuth(t *translation, path string, oauth *document.Node) {
	if oauth.Is(document.Object) && oauth.Take("enabled").Value() != "false" {
		t.server.Set(path, oauth)
	}
}

// limitTools reads Copilot's list of the allowed tools, and Codex's map of each tool's settings.
func limitTools(t *translation, path string, tools *document.Node) {
	if !tools.Is(document.Object) {
		t.server.Set("allow", document.NewList(tools.Texts()))
	}
	for _, tool := range tools.Members() {
		cannotHonour(usePolicy, "auto", "approve")(t, path+"."+tool.Key+".approval_mode", tool.Get("approval_mode"))
		if tool.Get("enabled").Value() == "false" {
			t.deny([]string{tool.Key})
		}
	}
}

// applyEditorSandbox turns VS Code's sandbox into the bridge's. Only the file's denials hold for every server.
func applyEditorSandbox(t *translation, _ string, enabled *document.Node) {
	rules := &document.Node{Kind: document.Object}
	for _, section := range []string{"filesystem", "network"} {
		rules.Put(section, cmp.Or(t.server.Take("sandbox."+section), &document.Node{}))
	}
	if enabled.Text == "false" {
		return
	}
	denied := func(path string) []string {
		return slices.Concat(rules.At(path).Texts(), t.file.Root.At("sandbox."+path).Texts())
	}
	grant := func(key string, texts []string) { moveTo("sandbox."+key)(t, key, document.NewList(texts)) }
	grant("write", rules.At("filesystem.allowWrite").Texts())
	grant("denyRead", denied("filesystem.denyRead"))
	grant("denyWrite", denied("filesystem.denyWrite"))
	grant("denyHosts", denied("network.deniedDomains"))
	for _, domain := range rules.At("network.allowedDomains").Texts() {
		switch _, _, err := net.SplitHostPort(domain); {
		case domain == "*":
			t.refuse("sandbox.network.allowedDomains", "name the domains in place of *, or use sandbox.connect: [443] for every host")
		case err == nil:
			grant("connect", []string{domain})
		default:
			grant("connect", []string{net.JoinHostPort(domain, "443"), net.JoinHostPort(domain, "80")})
		}
	}
	t.server.Set("sandbox.readWorkspace", document.NewText("true"))
	for _, rule := range slices.Concat(rules.Get("filesystem").Members(), rules.Get("network").Members()) {
		if strings.HasPrefix(rule.Key, "den") && !slices.Contains([]string{"denyRead", "denyWrite", "deniedDomains"}, rule.Key) {
			t.refuse("sandbox."+rule.Key, "remove it, since a confined server gets only what it is granted")
		}
	}
}
