package api_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

func TestOneSubjectsJWTDoesNotRepeatTheCallOfAnother(t *testing.T) {
	issuer := startIssuer(t)
	for _, c := range []struct{ name, role, claim, variable string }{
		{"an organisation without tenancy", "staff", "org", "org"},
		{"a service's own claim", "service", "tenant", "claims.tenant"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := servertest.New(mcp.LatestHandshake)
			server.Tool("find", servertest.Echo)
			settings := fmt.Sprintf(`
auth: {jwt: {issuer: %q, jwksUrl: "%[1]s/keys", audience: bridge}}
policy: [{name: own, when: 'args.of != %s'}]
servers: {s: {command: COMMAND, scope: shared}}`, issuer.url, c.variable)
			bridge := apitest.Start(t, t.TempDir(), settings, apptest.Servers{"s": server})
			call := func(value string, headers ...string) *apitest.Reply {
				token := issuer.signClaims(t, jwt.MapClaims{"roles": []string{c.role}, c.claim: value})
				return bridge.As(token).Do("POST", "/tools/s__find", `{"of": "A"}`, headers...)
			}
			call("A", "Idempotency-Key: 1").Want(200)
			call("B").Want(403)
			call("B", "Idempotency-Key: 1").Want(422)
			call("A", "Idempotency-Key: 1").Want(200)
		})
	}
}

func (i *issuer) signClaims(t *testing.T, more jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": i.url, "aud": "bridge", "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, more)
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["kid"] = "first"
	signed, err := token.SignedString(i.key)
	if err != nil {
		t.Fatal(err)
	}
	return signed
}
