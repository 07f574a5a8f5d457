package config

import (
	"cmp"
	"net"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// foreignKey is a key of a server that another program has. It is taken out of the server, and given to apply.
type foreignKey struct {
	programs, paths string
	apply           func(t *translation, path string, value *node)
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
	{"Goose", "envs", func(t *translation, path string, variables *node) {
		moveTo("env")(t, path, variables)
		for _, header := range t.server.get("headers").members() {
			header.text = os.Expand(header.text, func(name string) string { return cmp.Or(variables.get(name).value(), asVariable(name)) })
		}
	}},
	{"Codex, Continue", "http_headers requestOptions.headers", moveTo("headers")},
	{"Codex", "env_vars", passVariables},
	{"Goose", "env_keys", func(t *translation, _ string, names *node) {
		for _, name := range names.texts() {
			t.server.set("env."+name, textNode(asVariable(name)))
		}
	}},
	{"Codex", "bearer_token_env_var", func(t *translation, _ string, name *node) { t.bear(asVariable(name.text)) }},
	{"Codex", "bearer_token", func(t *translation, _ string, token *node) { t.bear(token.text) }},
	{"Codex", "env_http_headers", func(t *translation, _ string, headers *node) {
		for _, header := range headers.members() {
			t.server.section("headers").put(header.key, textNode(asVariable(header.text)))
		}
	}},
	{"Continue, LibreChat", "apiKey", useAPIKey},

	{"opencode, Gemini CLI, LibreChat", "oauth", keepOAuth},
	{"Codex, Zed, LibreChat, Cursor, Copilot, Goose", "oauth.client_id auth.CLIENT_ID oauthClientId client_id", moveTo("oauth.clientId")},
	{"Codex, Zed, LibreChat, Cursor", "oauth.client_secret auth.CLIENT_SECRET", moveTo("oauth.clientSecret")},
	{"Goose", "client_secret_key", func(t *translation, _ string, name *node) {
		t.server.set("oauth.clientSecret", textNode(asVariable(name.text)))
	}},
	{"Claude Code, opencode, Cursor, Copilot, Codex", "oauth.scopes oauth.scope auth.scopes oauthScopes scopes",
		func(t *translation, _ string, v *node) {
			t.server.set("oauth.scopes", listNode(strings.Fields(strings.Join(v.texts(), " "))))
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
	{"Goose", "available_tools", func(t *translation, _ string, tools *node) {
		if len(tools.children) > 0 { // an empty list means all
			t.server.set("allow", tools)
		}
	}},
	{"Gemini CLI, Cline, Windsurf, Codex", "excludeTools disabledTools disabled_tools", moveTo("deny")},
	{"Codex", "default_tools_approval_mode", cannotHonour(usePolicy, "auto", "approve")},
	{"Codex, Copilot", "omit_tools_from filterMapping", cannotHonour("use deny, or the bridge's scan", "none")},
	{"Codex, Zed, Goose", "experimental_environment environment_id remote socket",
		cannotHonour("run the bridge where the server should", "local", "false")},
	{"VS Code", "sandboxEnabled", applyEditorSandbox},
	{"VS Code", "sandbox.filesystem sandbox.network", func(t *translation, path string, rules *node) {
		t.server.set(path, rules)
		applyEditorSandbox(t, path, textNode("true"))
	}},
}

// weighty matches a key that no row knows, but whose name says that it cannot be passed over.
var weighty = regexp.MustCompile(`(?i)(token|secret|password|credentials?|api_?key)(_?env(_?var)?|_?file)?$|^sandbox.|^read_?only$|` +
	`^(allow|den|block|exclude|include|disable|enable)[a-z]*_?(tools|list)$`)

func (t *translation) rewriteKeys() {
	for _, row := range foreignKeys {
		for path := range strings.FieldsSeq(row.paths) {
			if value := t.server.take(path); value != nil && value.kind != null {
				row.apply(t, path, value)
			}
		}
	}
	known := fieldsOf(reflect.TypeFor[entry]())
	for _, member := range t.server.members() {
		isKnown := slices.ContainsFunc(known, func(f field) bool { return slices.Contains(f.keys, member.key) })
		if !isKnown && weighty.MatchString(member.key) && len(member.texts()) > 0 && member.text != "false" {
			t.refuse(member.key, "write it with env, headers, allow, deny or sandbox")
		}
	}
}

// moveTo adds to a list or a map that is already there.
func moveTo(path string) func(*translation, string, *node) {
	return func(t *translation, _ string, value *node) {
		if earlier := t.server.at(path); earlier.is(value.kind) {
			value.children = slices.Concat(earlier.children, value.children)
		}
		t.server.set(path, value)
	}
}

// cannotHonour lets only the harmless values pass.
func cannotHonour(remedy string, harmless ...string) func(*translation, string, *node) {
	return func(t *translation, path string, value *node) {
		if slices.ContainsFunc(value.texts(), func(text string) bool { return !slices.Contains(harmless, text) }) {
			t.refuse(path, remedy)
		}
	}
}

func (t *translation) bear(token string) {
	t.server.set("headers.Authorization", textNode("Bearer "+token))
}

// splitCommand reads a list of words, and a map with path, args and env.
func splitCommand(t *translation, path string, command *node) {
	switch {
	case command.is(list) && len(command.children) > 0:
		t.server.set("args", &node{kind: list, children: slices.Concat(command.children[1:], t.server.get("args").items())})
		command = command.children[0]
	case command.is(object):
		executable := command.take("path")
		for _, member := range command.children {
			t.server.put(member.key, member)
		}
		command = cmp.Or(executable, &node{})
	}
	t.server.set(path, command)
}

// passVariables reads names, and maps with a name and a source.
func passVariables(t *translation, path string, names *node) {
	for i, item := range names.items() {
		if item.get("source").value() == "remote" {
			t.refuse(path, "a variable can come only from the bridge's own environment")
		}
		names.children[i] = cmp.Or(item.get("name"), item)
	}
	t.server.set(path, names)
}

func useAPIKey(t *translation, path string, key *node) {
	secret := cmp.Or(key.text, key.get("key").value())
	if key.get("source").value() == "user" {
		secret = "${secret:apiKey}"
		t.server.set("secrets.apiKey.title", textNode("API key"))
	}
	switch kind := key.get("authorization_type").value(); {
	case secret == "":
		t.refuse(path, "give the key, or use ${secret:NAME} for one that each user has")
	case kind == "custom":
		t.server.section("headers").put(key.get("custom_header").value(), textNode(secret))
	case kind == "basic":
		t.server.set("headers.Authorization", textNode("Basic "+secret))
	default:
		t.bear(secret)
	}
}

// readUserVariables makes a secret of each that the server uses.
func readUserVariables(t *translation, path string, variables *node) {
	for _, variable := range variables.members() {
		used := regexp.MustCompile(`\{\{\s*(` + regexp.QuoteMeta(variable.key) + `)\s*\}\}`)
		if slices.ContainsFunc(slices.Concat(t.server.get("args").texts(), t.server.get("url").texts()), used.MatchString) {
			t.refuse(path+"."+variable.key, "a user's secret can stand only in env and headers")
		}
		if !slices.ContainsFunc(slices.Concat(t.server.get("env").texts(), t.server.get("headers").texts()), used.MatchString) {
			continue
		}
		t.server.section("secrets").put(variable.key, variable)
		asSecret := []variableForm{{used, func(name string) string { return "${secret:" + name + "}" }}}
		t.server.get("env").rewriteTexts(asSecret)
		t.server.get("headers").rewriteTexts(asSecret)
	}
}

// keepOAuth drops a switch. The bridge signs in when the server asks for that.
func keepOAuth(t *translation, path string, oauth *node) {
	if oauth.is(object) && oauth.take("enabled").value() != "false" {
		t.server.set(path, oauth)
	}
}

// limitTools reads Copilot's list of the allowed tools, and Codex's map of each tool's settings.
func limitTools(t *translation, path string, tools *node) {
	if !tools.is(object) {
		t.server.set("allow", listNode(tools.texts()))
	}
	for _, tool := range tools.members() {
		cannotHonour(usePolicy, "auto", "approve")(t, path+"."+tool.key+".approval_mode", tool.get("approval_mode"))
		if tool.get("enabled").value() == "false" {
			t.deny([]string{tool.key})
		}
	}
}

// applyEditorSandbox turns VS Code's sandbox into the bridge's. Only the file's denials hold for every server.
func applyEditorSandbox(t *translation, _ string, enabled *node) {
	rules := &node{kind: object}
	for _, section := range []string{"filesystem", "network"} {
		rules.put(section, cmp.Or(t.server.take("sandbox."+section), &node{}))
	}
	if enabled.text == "false" {
		return
	}
	denied := func(path string) []string {
		return slices.Concat(rules.at(path).texts(), t.file.root.at("sandbox."+path).texts())
	}
	grant := func(key string, texts []string) { moveTo("sandbox."+key)(t, key, listNode(texts)) }
	grant("write", rules.at("filesystem.allowWrite").texts())
	grant("denyRead", denied("filesystem.denyRead"))
	grant("denyWrite", denied("filesystem.denyWrite"))
	grant("denyHosts", denied("network.deniedDomains"))
	for _, domain := range rules.at("network.allowedDomains").texts() {
		switch _, _, err := net.SplitHostPort(domain); {
		case domain == "*":
			t.refuse("sandbox.network.allowedDomains", "name the domains in place of *, or use sandbox.connect: [443] for every host")
		case err == nil:
			grant("connect", []string{domain})
		default:
			grant("connect", []string{net.JoinHostPort(domain, "443"), net.JoinHostPort(domain, "80")})
		}
	}
	t.server.set("sandbox.readWorkspace", textNode("true"))
	for _, rule := range slices.Concat(rules.get("filesystem").members(), rules.get("network").members()) {
		if strings.HasPrefix(rule.key, "den") && !slices.Contains([]string{"denyRead", "denyWrite", "deniedDomains"}, rule.key) {
			t.refuse("sandbox."+rule.key, "remove it, since a confined server gets only what it is granted")
		}
	}
}
