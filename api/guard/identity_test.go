package guard

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/config"
)

func withToken(s *config.Settings) { s.Auth.Token = "secret" }

func whoAmI(c echo.Context) error {
	principal := Caller(c).Principal
	if principal == nil {
		return c.String(200, "nobody")
	}
	return c.String(200, principal.ID+"@"+principal.Org)
}

// directory is a source of principals, by their credential.
type directory map[string]*auth.Principal

func (d directory) Verify(_ context.Context, key string) (*auth.Principal, error) { return d[key], nil }
func (d directory) Resume(_ context.Context, key string) (*auth.Principal, error) { return d[key], nil }

func TestACredentialComesFromAHeaderOrACookieButNeverTheURL(t *testing.T) {
	r := newRig(withToken)
	r.route("/", Needs{}, whoAmI)
	for _, header := range []string{"Authorization: bearer secret", "X-API-Key: secret", "Cookie: access_token=secret"} {
		want(t, r.get("/", header), 200, "token@")
	}
	want(t, r.get("/?access_token=secret"), 401, "needs a credential")
	want(t, r.get("/", "Authorization: Bearer wrong", "X-API-Key: secret"), 401, "not valid")
}

func TestACookieCountsOnlyFromTheBridgesOwnSite(t *testing.T) {
	r := newRig(withToken)
	r.route("/", Needs{}, whoAmI)
	for header, status := range map[string]int{
		"Origin: http://localhost:8000": 200, "Sec-Fetch-Site: same-origin": 200,
		"Origin: http://localhost:3000": 401, "Sec-Fetch-Site: same-site": 401, "Sec-Fetch-Site: cross-site": 401,
	} {
		want(t, r.get("/", "Cookie: access_token=secret", header), status, "")
	}
}

func TestAnOpenRouteServesEveryoneAndStillKnowsItsCaller(t *testing.T) {
	r := newRig(withToken)
	r.route("/", Needs{Open: true}, whoAmI)
	want(t, r.get("/"), 200, "nobody")
	want(t, r.get("/", "X-API-Key: wrong"), 200, "nobody")
	want(t, r.get("/", "X-API-Key: secret"), 200, "token@")
}

func TestALinkOutranksTheCredential(t *testing.T) {
	r := newRig(withToken)
	r.route("/", Needs{Link: func(c echo.Context) (links.Target, string) { return links.File("a"), c.QueryParam("pass") }}, whoAmI)
	holder, _ := r.auth.Authenticate(t.Context(), "secret")
	want(t, r.get("/?pass="+r.guards.identity.links.Signer(t.Context(), "", holder.Grant, time.Hour)(links.File("a"))), 200, "token@")
	want(t, r.get("/?pass=bad", "X-API-Key: secret"), 401, "cannot be used")
	want(t, r.get("/", "X-API-Key: secret"), 200, "token@")
}

func TestUnderTenancyARouteToToolsMustNameTheCredentialsOrg(t *testing.T) {
	r := newRig(func(s *config.Settings) {
		s.Auth.Keys = true
		s.Tenancy.Enabled = true
	})
	r.auth.Add(directory{"ann": {ID: "ann", Org: "acme"}, "app": {ID: "app", Org: "acme", Roles: []string{auth.ServiceRole}}})
	r.route("/tools", Needs{Org: true}, whoAmI)
	r.route("/calls", Needs{}, whoAmI)
	const ann, app, acme, forBob = "X-API-Key: ann", "X-API-Key: app", "X-Org-Id: acme", "X-On-Behalf-Of-User-Id: bob"
	want(t, r.get("/calls", ann), 200, "ann@acme")
	want(t, r.get("/tools", ann), 400, "X-Org-Id")
	want(t, r.get("/tools", ann, acme), 200, "ann@acme")
	want(t, r.get("/tools", ann, "X-Org-Id: other"), 403, "does not belong")
	want(t, r.get("/tools", ann, acme, "X-Org-Id: other"), 400, "more than one")
	want(t, r.get("/tools", ann, acme, forBob), 403, "may act for a user")
	want(t, r.get("/tools", app, acme), 403, "acts for a user")
	want(t, r.get("/tools", app, acme, forBob), 200, "user:bob@acme")
	want(t, r.get("/tools", app, acme, forBob, "X-Subject-User-Id: eve"), 400, "more than one")
}

func TestHeadersNarrowTheToolsAndNameTheConnection(t *testing.T) {
	r := newRig(nil)
	r.route("/", Needs{}, func(c echo.Context) error {
		return c.String(200, fmt.Sprintf("%#v on %q", Caller(c).Only, Caller(c).Connection))
	})
	want(t, r.get("/"), 200, `[]string(nil) on ""`)
	want(t, r.get("/", "X-MCP-Tools: "), 200, `[]string{} on`)
	want(t, r.get("/", "X-MCP-Tools: a, b,", "X-MCP-Tools: c", "X-Connection-Id: tab-1"), 200, `{"a", "b", "c"} on "tab-1"`)
	want(t, r.get("/", "X-Connection-Id: a/b"), 400, "connection id")
}
