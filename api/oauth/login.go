package oauth

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	attemptTTL = 15 * time.Minute
	// maxCookie is the most that browsers keep.
	maxCookie = 4096
)

// attempt is a sign-in under way. It is sealed in a cookie named for its state, so only the browser that consented can finish it.
type attempt struct {
	Request  request `json:"q"`
	Nonce    string  `json:"n"`
	Verifier string  `json:"v"`
}

func (s *AuthorizationServer) attemptCookie(state, value string, ttl time.Duration) *http.Cookie {
	cookie := &http.Cookie{
		Name: "bridge-login-" + digest(state)[:16], Value: value, Path: s.prefix + callbackPath,
		MaxAge: int(ttl / time.Second), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if strings.HasPrefix(s.base, "https:") {
		// The prefix keeps a sibling domain from planting an attempt of its own.
		cookie.Name, cookie.Path, cookie.Secure = "__Host-"+cookie.Name, "/", true
	}
	return cookie
}

func (s *AuthorizationServer) startLogin(w http.ResponseWriter, r *http.Request, asked request) {
	found, err := s.login.discover(r.Context())
	if err != nil {
		s.log.Error("the provider in auth.oauth.login cannot be reached", "error", err)
		s.showConsent(w, http.StatusBadGateway, asked,
			"The sign-in provider cannot be reached. Try again, or ask the bridge's operator to look at the log.")
		return
	}
	state := rand.Text()
	started := attempt{Request: asked, Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	cookie := s.attemptCookie(state, pack(s.tokens, useLogin+state, started, time.Now().Add(attemptTTL)), attemptTTL)
	if len(cookie.Name)+len(cookie.Value) > maxCookie {
		refused := &refusal{"invalid_request", "state, client_name and redirect_uri are too long together: send a shorter state"}
		s.sendBackRefused(w, asked, refused)
		return
	}
	http.SetCookie(w, cookie)
	redirect(w, found.client.AuthCodeURL(state, oidc.Nonce(started.Nonce), oauth2.S256ChallengeOption(started.Verifier)))
}

func (s *AuthorizationServer) finishLogin(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	removal := s.attemptCookie(query.Get("state"), "", -time.Second)
	var started attempt
	cookie, err := r.Cookie(removal.Name)
	if err == nil {
		started, err = unpack[attempt](s.tokens, useLogin+query.Get("state"), cookie.Value)
	}
	if err != nil || !s.allowsRedirect(started.Request.Redirect) {
		showProblem(w, http.StatusBadRequest, "This sign-in has expired, or was not started in this browser."+startAgain)
		return
	}
	http.SetCookie(w, removal)
	if query.Get("error") == "access_denied" {
		s.sendBackRefused(w, started.Request, &refusal{"access_denied", "the sign-in was declined"})
		return
	}
	signedIn, err := s.login.identify(r.Context(), query, started)
	switch {
	case err != nil:
		s.log.Warn("a sign-in failed", "error", err)
		showProblem(w, http.StatusBadGateway, "The provider did not confirm the sign-in; the bridge's log says why."+startAgain)
	case !s.login.allows(signedIn):
		s.log.Warn("a user matches none of the subjects, domains and groups in auth.oauth.login; "+
			"a domain needs the claim email_verified, or hd at Google, or the optional claim xms_edov at Entra",
			"principal", signedIn.id(), "domain", signedIn.Domain)
		showProblem(w, http.StatusForbidden,
			"This account is not allowed to use the bridge. Ask its operator to add you, or sign in with another account.")
	default:
		s.approve(w, r, started.Request, grant{User: signedIn}, signedIn.id())
	}
}
