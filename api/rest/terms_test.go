package rest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

func TestAKeyIsNotRepeatedWithOtherHeadersUnderASharedToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.LatestHandshake)
		server.Tool("find", servertest.Echo)
		const settings = `
auth: {token: the-token-of-a-team}
servers: {a: {command: COMMAND, overrides: {find: {args: {tenant: "${header:X-Tenant}"}}}}}`
		team := apitest.Start(t, t.TempDir(), settings, apptest.Servers{"a": server}).As("the-token-of-a-team")
		call := start(team, "a__find", "{}", sameKey, "X-Tenant: A")
		team.Do("POST", "/tools/a__find", "{}", sameKey, "X-Tenant: B").Want(422)
		team.Do("POST", "/tools/a__find", "{}", sameKey, "X-Tenant: A").Want(200)
		team.Do("GET", call, "").Want(200)
	})
}

// An identity provider gives each token claims of its own, as Entra does with uti.
func TestARenewedTokenReadsItsCallsHoweverARuleNamesAClaim(t *testing.T) {
	for _, claim := range []string{`claims["tenant"]`, `claims[?"tenant"].orValue("")`, `claims.?tenant.orValue("")`,
		`("tenant" in claims ? claims.tenant : "")`} {
		t.Run(claim, func(t *testing.T) {
			run(t, "", fmt.Sprintf(`policy: [{name: own, when: 'args.of != %s'}]`, claim), func(r *rig) {
				call := start(r.ann(`, "claims": {"tenant": "A", "uti": "1"}`), "a__find", `{"of": "A"}`)
				r.ann(`, "claims": {"tenant": "A", "uti": "2"}`).Do("GET", call, "").Want(200)
				r.ann(`, "claims": {"tenant": "B", "uti": "1"}`).Do("GET", call, "").Want(404)
			})
		})
	}
}

func TestAnAliasIsJudgedByTheRulesOfItsTool(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `[{"org": "o", "type": "mcp", "name": "n", "version": "1.0", "server": "a", "tool": "find",
			"description": "Finds.", "inputSchema": {"type": "object"}}]`)
	}))
	defer registry.Close()
	for _, when := range []string{`args.of != claims.tenant`, `claims.tenant != "A"`} {
		t.Run(when, func(t *testing.T) {
			server := servertest.New(mcp.LatestHandshake)
			server.Tool("find", servertest.Echo)
			settings := fmt.Sprintf(`
auth: {userTokens: true, adminToken: %s}
registry: {url: %q}
policy: [{name: own, when: 'tool == "a__find" && %s'}]
servers: {a: {command: COMMAND, scope: shared}}`, adminToken, registry.URL, when)
			r := &rig{t: t, Bridge: apitest.Start(t, t.TempDir(), settings, apptest.Servers{"a": server})}
			const alias, arguments = "/tools/o-mcp-n-1_0", `{"of": "A"}`
			r.ann(tenantA).Do("POST", alias, arguments, sameKey).Want(200)
			r.ann(tenantB).Do("POST", alias, arguments).Want(403)
			r.ann(tenantB).Do("POST", alias, arguments, sameKey).Want(422)
			r.ann(tenantA).Do("POST", alias, arguments, sameKey).Want(200)
		})
	}
}
