// Package guard is the Echo middleware that a request passes before its handler: headers, site, load, identity and body.
package guard

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/config"
)

// guarded is the context of a request that has passed its route's guards, with what they found.
type guarded struct {
	echo.Context
	caller bridge.Caller
	body   []byte
	claim  Claim
	writer *httpio.Watched
}

// Caller returns who makes the request.
func Caller(c echo.Context) *bridge.Caller { return &c.(*guarded).caller }

// Body returns the request's body without the space around it. It is nil unless the route's Needs ask for it.
func Body(c echo.Context) []byte { return c.(*guarded).body }

// ClaimOf returns what the request holds of the shared pools.
func ClaimOf(c echo.Context) *Claim { return &c.(*guarded).claim }

// Needs is what a route demands of a request. The zero value is a credential and a request's slot.
type Needs struct {
	// Open routes also serve a caller with no credential, whose Principal is nil.
	Open bool
	// Link is set for a route that a link opens. It returns what the request is for, and the signature that it brings, if any.
	Link func(echo.Context) (target links.Target, signature string)
	// Browser, if set, finds the principal that a request's cookie stands for, or nil.
	Browser func(echo.Context) *auth.Principal
	// Org routes reach tools, and so need an organisation under tenancy.
	Org bool
	// NoImpersonation routes take the credential's own principal, whomever the headers name.
	NoImpersonation bool
	// Body has the request's body read, for the function Body.
	Body bool
	// Stream routes count against maxStreams instead of maxInflight.
	Stream bool
	// SkipLoadLimit routes answer however loaded the bridge is.
	SkipLoadLimit bool
	// OwnerNode is set in a cluster, where it passes a request that has been let in to the node that must serve it.
	OwnerNode echo.MiddlewareFunc
}

// Guards are those that keep state. They are safe for concurrent use.
type Guards struct {
	Site     *Site
	load     *load
	identity identity
	maxBody  config.Size
}

// New makes the guards of one server.
func New(settings *config.Settings, authenticator *auth.Authenticator, signed *links.Links, log *slog.Logger) *Guards {
	site := newSite(settings, authenticator)
	return &Guards{
		Site:     site,
		load:     newLoad(settings, log),
		identity: identity{auth: authenticator, links: signed, site: site, tenancy: settings.Tenancy.Enabled},
		maxBody:  settings.MaxBody,
	}
}

// For returns the middleware of a route. Give it to the route and not to an echo.Group,
// which would add a catch-all route that turns every 405 into a 404.
func (g *Guards) For(needs Needs) []echo.MiddlewareFunc {
	admit := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := &guarded{Context: c}
			defer request.release()
			if err := g.admit(request, needs); err != nil {
				return err
			}
			if err := next(request); err != nil {
				c.Error(err) // a tool's failure may be large, and must be written before release
			}
			return nil
		}
	}
	if needs.OwnerNode == nil {
		return []echo.MiddlewareFunc{admit}
	}
	return []echo.MiddlewareFunc{admit, needs.OwnerNode}
}

func (g *Guards) admit(r *guarded, needs Needs) (err error) {
	unescapeParams(r)
	r.caller, err = g.identity.identify(r, needs)
	claimant := r.caller.Principal.Claimant()
	r.claim = g.load.claim(claimant)
	if !needs.SkipLoadLimit {
		err = cmp.Or(g.load.checkRoom(claimant, needs), err, r.claim.holdConnection())
	}
	if err == nil && needs.Body {
		r.body, err = readBody(r, g.maxBody)
	}
	r.writer = g.load.replies.Watch(r.Response().Writer, claimant)
	r.Response().Writer = r.writer
	// The slot is taken only now, so that slow senders cannot use them all up.
	switch {
	case err != nil || needs.SkipLoadLimit:
		return err
	case needs.Stream:
		return r.claim.BecomeStream()
	}
	return r.claim.CountAs(1)
}

// release sends what is left of the reply, now that the handler holds it in memory no more, and frees the request's claim.
func (r *guarded) release() {
	defer r.claim.release()
	r.body = nil
	r.claim.bodyBytes.Release()
	if r.writer != nil {
		r.writer.SendSpooled()
	}
}

// Check is middleware that lets a request go on unless check fails.
func Check(check func(echo.Context) error) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := check(c); err != nil {
				return err
			}
			return next(c)
		}
	}
}

// NarrowToServer is middleware that limits the caller to the server that the route's parameter "server" names, if it has one.
func NarrowToServer(directory *bridge.Directory) echo.MiddlewareFunc {
	return Check(func(c echo.Context) error {
		if !slices.Contains(c.ParamNames(), "server") {
			return nil
		}
		Caller(c).Server = c.Param("server")
		return directory.Routing().CheckServer(Caller(c))
	})
}
