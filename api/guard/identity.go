package guard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/sse"
)

// identity finds out who makes a request, and for whom.
type identity struct {
	auth    *auth.Authenticator
	links   *links.Links
	site    *Site
	tenancy bool
}

func (i identity) identify(c echo.Context, needs Needs) (bridge.Caller, error) {
	header := c.Request().Header
	principal, err := i.authenticate(c, needs)
	if needs.Open {
		err = nil
	}
	if principal != nil && !needs.NoImpersonation {
		principal, err = i.actFor(principal, header, needs.Org)
	}
	caller := bridge.Caller{
		Principal: principal, Header: header, Host: c.Request().Host, Only: narrowedTools(header),
		Connection: header.Get("X-Connection-Id"),
	}
	if err == nil && caller.Connection != "" {
		err = CheckConnectionID(caller.Connection)
	}
	return caller, err
}

func (i identity) authenticate(c echo.Context, needs Needs) (*auth.Principal, error) {
	if needs.Link != nil && i.auth.Enabled() {
		if target, signature := needs.Link(c); signature != "" {
			return i.links.Open(c.Request().Context(), i.auth, target, signature)
		}
	}
	if needs.Browser != nil && i.auth.Enabled() {
		if principal := needs.Browser(c); principal != nil {
			return principal, nil
		}
	}
	return i.auth.Authenticate(c.Request().Context(), i.credential(c.Request()))
}

// credential returns what the request offers. One in the URL is never read, since URLs end up in logs.
func (i identity) credential(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && token != "" {
		return strings.TrimSpace(token)
	}
	if key := r.Header.Get("X-Api-Key"); key != "" {
		return key
	}
	if cookie, err := r.Cookie("access_token"); err == nil && i.site.mayUseCookie(r) {
		return cookie.Value
	}
	return ""
}

// actFor turns a credential's principal into the org and the user that the request is for.
// Under tenancy, a route that reaches tools must name them. Any other falls back on the credential's own org.
func (i identity) actFor(principal *auth.Principal, header http.Header, reachesTools bool) (*auth.Principal, error) {
	users := slices.Compact(slices.Concat(header["X-On-Behalf-Of-User-Id"], header["X-Subject-User-Id"]))
	org, mustName := header.Get("X-Org-Id"), i.tenancy && reachesTools
	if !i.tenancy {
		org = ""
	}
	switch {
	case principal.IsActing(): // a user's token or a link says for whom
		if users != nil && "user:"+users[0] != principal.ID || org != "" && org != principal.Org {
			return nil, fault.New(fault.Forbidden, "this credential is for another user or organisation than the headers name")
		}
		return principal, nil
	case users == nil && !mustName && (!i.tenancy || principal.Admin):
		return principal, nil
	case mustName && org == "":
		return nil, fault.New(fault.BadRequest, "this bridge serves several organisations: name yours in the header X-Org-Id")
	case slices.Contains(users, ""): // a backend that has lost its user's id must not act as itself
		return nil, fault.New(fault.BadRequest, "the header X-On-Behalf-Of-User-Id is empty: name a user, or leave it out")
	case len(header["X-Org-Id"]) > 1 || len(users) > 1:
		return nil, fault.New(fault.BadRequest, "the request names more than one organisation or user")
	case mustName && principal.IsService() && users == nil:
		return nil, fault.New(fault.Forbidden, "a service credential acts for a user: name one in X-On-Behalf-Of-User-Id")
	}
	return i.auth.ActFor(principal, org, cmp.Or(users...))
}

// narrowedTools reads X-MCP-Tools. It is nil when the header is absent.
func narrowedTools(header http.Header) []string {
	values := header.Values("X-Mcp-Tools")
	if values == nil {
		return nil
	}
	names := []string{}
	for name := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if name := strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// CheckConnectionID refuses an id that cannot name an event stream.
func CheckConnectionID(id string) error {
	if sse.ValidID(id) {
		return nil
	}
	return fault.New(fault.BadRequest,
		"a connection id (X-Connection-Id) is 1 to 128 letters, digits, '_', '.' or '-', and %.140q is not", id)
}
