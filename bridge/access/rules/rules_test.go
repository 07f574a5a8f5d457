package rules

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
)

func tool(server, name string) *catalog.Item {
	raw := []byte(`{"inputSchema":{"properties":{"path":{}}}}`)
	return &catalog.Item{
		Definition: &catalog.Definition{UpstreamName: name, Raw: raw},
		Server:     &config.Server{Name: server, Prefix: server + "__"},
		FullName:   server + "__" + name,
	}
}

func compile(t *testing.T, settings config.Settings) *Rules {
	t.Helper()
	rules, err := Compile(&settings, NewLimiter())
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestPolicyDeniesOnItsConditionOnAnErrorAndOnAmbiguousKeys(t *testing.T) {
	rules := compile(t, config.Settings{Policy: []config.Rule{
		{Name: "boss", When: `"boss" in roles && principal == "key:1"`, Effect: "allow"},
		{Name: "etc", When: `tool == "fs__read" && args.path.startsWith("/etc")`},
		{Name: "optional", When: `tool == "fs__list" && has(args.path) && args.path == "/"`},
		{Name: "large", When: `has(args.n) && args.n > 9007199254740992`},
		{Name: "loop", When: `has(args.l) && args.l.exists(a, args.l.exists(b, a + b < 0))`},
		{Name: "never", When: `server == "fs" && tool.endsWith("delete")`},
	}})
	user, boss := &auth.Principal{ID: "key:2"}, &auth.Principal{ID: "key:1", Roles: []string{"boss"}}
	for _, c := range [][3]string{
		{"read", `{"path":"/home"}`, ""},
		{"read", `{"p\u0061th":"\/etc/passwd"}`, "etc"},
		{"read", `{}`, "etc"},
		{"read", `{"path":7}`, "etc"},
		{"read", `{"path":"/home","PATH":"/etc"}`, "etc"},
		{"list", `{"Path":"/"}`, "optional"},
		{"list", `{"n":9007199254740992}`, ""},
		{"list", `{"n":9007199254740993}`, "large"},
		{"list", `{"n":1e999}`, "large"},
		{"list", `{"l":[1,2]}`, ""},
		{"list", `{"l":[` + strings.Repeat("1,", 50_000) + `1]}`, "loop"},
		{"delete", `{}`, "never"},
	} {
		rule := ""
		if _, err := rules.Admit(user, tool("fs", c[0]), []byte(c[1]), false); err != nil {
			rule = fault.From(err).Rule
		}
		if rule != c[2] {
			t.Errorf("%s %.60s: denied by %q, want %q", c[0], c[1], rule, c[2])
		}
	}
	if !rules.Shows(user, tool("fs", "read")) || rules.Shows(user, tool("fs", "delete")) || !rules.Shows(boss, tool("fs", "delete")) {
		t.Error("a tool is hidden exactly when no arguments could pass")
	}
	if rules.Class(user) == rules.Class(&auth.Principal{ID: "key:3"}) {
		t.Error("principals that a rule can tell apart share a view")
	}
}

func TestAPolicyThatDeniesEveryToolClosesTheServer(t *testing.T) {
	server := tool("fs", "x").Server
	rules := compile(t, config.Settings{Policy: []config.Rule{
		{Name: "etc", When: `tool == "fs__read" && args.path == "/etc"`},
		{Name: "guests", When: `org == "guest" && tool == "fs__list"`, Effect: "allow"},
		{Name: "outsiders", When: `org != "acme"`},
	}})
	for org, want := range map[string][2]bool{"acme": {true, true}, "guest": {true, false}, "other": {false, false}} {
		if p := (&auth.Principal{Org: org}); [2]bool{rules.CanSeeServer(p, server), rules.CanUseResources(p, server)} != want {
			t.Errorf("%s: want reaches and opens to be %v", org, want)
		}
	}
}

func TestABrokenRuleIsNamedWhenItIsCompiled(t *testing.T) {
	for _, when := range []string{`tool ==`, `tol == "x"`, `tool`} {
		settings := &config.Settings{Policy: []config.Rule{{Name: "mine", When: when}}}
		if _, err := Compile(settings, nil); err == nil || !strings.Contains(err.Error(), `"mine"`) {
			t.Errorf("%s gave %v", when, err)
		}
	}
}

func TestOnlyAWholeServerOpensItsResources(t *testing.T) {
	rules := compile(t, config.Settings{
		Toolsets: map[string][]string{"search": {"docs__search*"}, "all-docs": {"docs__*"}},
		Roles: map[string]config.Access{
			"most":   {Allow: []string{"*"}, Deny: []string{"docs__*"}},
			"reader": {Allow: []string{"*__read"}},
		},
	})
	for name, c := range map[string]struct {
		principal      auth.Principal
		reaches, opens bool
	}{
		"the server's toolset": {auth.Principal{Toolsets: []string{"docs"}}, true, true},
		"a glob for all of it": {auth.Principal{Toolsets: []string{"all-docs"}}, true, true},
		"some of its tools":    {auth.Principal{Toolsets: []string{"search"}}, true, false},
		"another server":       {auth.Principal{Toolsets: []string{"fs"}}, false, false},
		"no toolset":           {auth.Principal{Toolsets: []string{}}, false, false},
		"a role that denies":   {auth.Principal{NeedsRole: true, Roles: []string{"most", "reader"}}, false, false},
		"a narrow role":        {auth.Principal{NeedsRole: true, Roles: []string{"reader"}}, true, false},
		"no role":              {auth.Principal{NeedsRole: true}, false, false},
	} {
		server := tool("docs", "x").Server
		reaches, opens := rules.CanSeeServer(&c.principal, server), rules.CanUseResources(&c.principal, server)
		if reaches != c.reaches || opens != c.opens {
			t.Errorf("%s: reaches %v, opens %v", name, reaches, opens)
		}
	}
}

func TestACallThatOneLimitRefusesUsesNoneOfTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules := compile(t, config.Settings{RateLimits: config.RateLimits{
			Global: config.Rate{Calls: 4, Period: time.Hour}, Principal: config.Rate{Calls: 2, Period: time.Hour},
			Tools: map[string]config.Rate{"s__rare*": {Calls: 1, Period: time.Minute}},
		}})
		for i, c := range [][3]string{
			{"a", "rare", ""}, {"b", "rare", "tool"}, {"b", "rare2", ""},
			{"a", "x", ""}, {"a", "x", "principal"}, {"b", "x", ""}, {"c", "x", "global"},
		} {
			err := rules.Charge(t.Context(), &auth.Principal{ID: c[0], Admin: true}, tool("s", c[1]))
			if (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
				t.Fatalf("call %d gave %v, want the %q limit", i, err, c[2])
			}
		}
		time.Sleep(fault.From(rules.Charge(t.Context(), &auth.Principal{ID: "c"}, nil)).RetryAfter)
		if err := rules.Charge(t.Context(), &auth.Principal{ID: "c"}, nil); err != nil {
			t.Errorf("after Retry-After: %v", err)
		}
	})
}
