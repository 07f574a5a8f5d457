package jwtauth

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/rawjson"
)

// maxSubjectBytes is OpenID Connect's limit.
const maxSubjectBytes = 255

// claims leaves loose the members that providers give different shapes.
type claims struct {
	jwt.RegisteredClaims
	Scope any `json:"scope"`
	Scp   any `json:"scp"`
	Roles any `json:"roles"`
	Org   any `json:"org"`
	OrgID any `json:"org_id"`
}

func (c *claims) check(settings config.JWT, now time.Time) error {
	switch {
	case c.Issuer != settings.Issuer:
		return refuse("its issuer (iss) is not exactly %s", settings.Issuer)
	case !slices.Contains(c.Audience, settings.Audience):
		return refuse("its audience (aud) does not include %s", settings.Audience)
	case c.ExpiresAt == nil:
		return refuse("it has no expiry (exp)")
	case !now.Before(c.ExpiresAt.Time):
		return refuse("it has expired: get a new one")
	case c.NotBefore != nil && c.NotBefore.After(now.Add(clockSkew)):
		return refuse("its time has not begun (nbf)")
	case c.Subject == "" || len(c.Subject) > maxSubjectBytes || strings.ContainsFunc(c.Subject, unicode.IsControl):
		return refuse("its subject (sub) must be one line of 1 to %d bytes", maxSubjectBytes)
	}
	return nil
}

// grant is all that a principal is made from, so a ticket needs neither the token nor any state.
type grant struct {
	Subject string   `json:"sub"`
	Roles   []string `json:"roles"`
	Org     string   `json:"org"`
	Expires int64    `json:"exp"`
	KeyID   string   `json:"kid"`
	// Claims are all of the token's, since a rule may read any when a link is used.
	Claims rawjson.Raw `json:"claims,omitzero"`
}

// roles reads the claim of a name, or else at a path with dots. Auth0's custom claims are URLs, and have dots of their own.
func (c *claims) roles(payload []byte, claim string) []string {
	if claim == "" {
		return slices.Concat(names(c.Scope), names(c.Scp), names(c.Roles))
	}
	text := rawjson.Get(payload, claim)
	if text == nil {
		text = rawjson.Get(payload, strings.Split(claim, ".")...)
	}
	var value any
	_ = rawjson.Unmarshal(text, &value) // a claim that is missing gives no roles
	return names(value)
}

func (c *claims) grant(kid string, roles []string, payload []byte) grant {
	slices.Sort(roles)
	org, _ := c.Org.(string)
	if org == "" {
		org, _ = c.OrgID.(string)
	}
	return grant{Subject: c.Subject, Roles: slices.Compact(roles), Org: org, Expires: c.ExpiresAt.Unix(), KeyID: kid, Claims: payload}
}

func (g grant) principal() *auth.Principal {
	return &auth.Principal{
		ID: "sub:" + g.Subject, NeedsRole: true, Roles: g.Roles, Org: g.Org, Claims: g.Claims,
		Expires: time.Unix(g.Expires, 0), Grant: grantPrefix + string(rawjson.Marshal(g)),
	}
}

// names reads a list, or a string of names with spaces between them.
func names(claim any) (found []string) {
	if text, ok := claim.(string); ok {
		return strings.Fields(text)
	}
	list, _ := claim.([]any)
	for _, element := range list {
		if name, ok := element.(string); ok {
			found = append(found, name)
		}
	}
	return found
}
