package oauth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
)

// signInLife bounds how long someone whom the provider has removed keeps access. A refresh does not extend it.
const signInLife = 24 * time.Hour

// user is what the provider said at a sign-in.
type user struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
	// Domain is the one that the provider vouches the user belongs to.
	Domain  string    `json:"domain"`
	Groups  []string  `json:"groups"`
	Roles   []string  `json:"roles"`
	Org     string    `json:"org"`
	Expires time.Time `json:"expires"`
}

type claims map[string]any

func newUser(issuer, subject string, signed, fetched claims) *user {
	return &user{
		Issuer: issuer, Subject: subject, Expires: time.Now().Add(signInLife),
		Domain: provenDomain(issuer, signed, fetched),
		Groups: union(signed.list("groups"), fetched.list("groups")),
		Roles:  union(signed.list("roles"), fetched.list("roles")),
		Org:    cmp.Or(signed.text("org"), signed.text("org_id"), fetched.text("org"), fetched.text("org_id")),
	}
}

func (u *user) id() string { return "sub:" + u.Subject }

func (p *provider) allows(u *user) bool {
	isUsersDomain := func(domain string) bool { return strings.ToLower(domain) == u.Domain }
	return slices.Contains(p.settings.Subjects, u.Subject) ||
		u.Domain != "" && slices.ContainsFunc(p.settings.Domains, isUsersDomain) ||
		slices.ContainsFunc(u.Groups, func(group string) bool { return slices.Contains(p.settings.Groups, group) })
}

// principalOf is nil once the sign-in is over or the settings no longer allow it.
func (p *provider) principalOf(u *user) *auth.Principal {
	if u.Issuer != p.settings.Issuer || !time.Now().Before(u.Expires) || !p.allows(u) {
		return nil
	}
	roles := union(p.settings.Roles, u.Groups, u.Roles)
	return &auth.Principal{ID: u.id(), NeedsRole: true, Roles: roles, Org: u.Org, Expires: u.Expires}
}

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// list reads a claim that is a list of strings, or one string.
func (c claims) list(name string) (texts []string) {
	values, isList := c[name].([]any)
	if !isList {
		values = []any{c[name]}
	}
	for _, value := range values {
		if text, _ := value.(string); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

const (
	googleIssuer = "https://accounts.google.com"
	// entraConsumers is the tenant of personal Microsoft accounts.
	entraConsumers = "9188040d-6c67-4c5b-b112-36a304b66dad"
)

// provenDomain follows each provider's own rule. At Google and Entra, a personal account can keep a company's address for ever.
func provenDomain(issuer string, signed, fetched claims) string {
	verified := cmp.Or(signed.emailDomain("email_verified"), fetched.emailDomain("email_verified"))
	switch tenant := signed.text("tid"); {
	case issuer == googleIssuer && verified != "gmail.com":
		return config.LowerHost(signed.text("hd"))
	case tenant != "" && strings.Contains(issuer, tenant):
		if isGuest := !strings.Contains(cmp.Or(signed.text("idp"), issuer), tenant); isGuest || tenant == entraConsumers {
			return ""
		}
		return signed.emailDomain("xms_edov")
	}
	return verified
}

// emailDomain is the domain of the email address, if the claim of the given name vouches for it.
func (c claims) emailDomain(voucher string) string {
	email := c.text("email")
	at := strings.LastIndexByte(email, '@')
	if at < 0 || !slices.Contains([]string{"true", "1"}, strings.ToLower(fmt.Sprint(c[voucher]))) {
		return ""
	}
	return config.LowerHost(email[at+1:])
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
