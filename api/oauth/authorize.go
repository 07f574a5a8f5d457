package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"mcpbridge/bridge/storage"
)

const (
	consentTTL    = 30 * time.Minute
	maxStateBytes = 2048
	startAgain    = " Go back to the application and connect again."
)

// request is a checked authorization request. The browser carries it, sealed.
type request struct {
	// Client is the digest of the client_id.
	Client    string `json:"c"`
	Name      string `json:"n,omitempty"`
	Publisher string `json:"b,omitempty"`
	Redirect  string `json:"r"`
	State     string `json:"s"`
	Challenge string `json:"p"`
}

// key is the same for each showing of one request.
func (r request) key() string { return storage.Key(r.Client, r.Challenge, r.State) }

// findClient's errors are for the user to read.
func (s *AuthorizationServer) findClient(ctx context.Context, id string) (client, error) {
	if namesDocument(id) {
		described, err := s.documents.client(ctx, id)
		if err != nil {
			return client{}, &refusal{"invalid_client", "The document that the application gives as its client_id " + err.Error() + "."}
		}
		return described, nil
	}
	registered, err := unpack[client](s.clients, useClient, id)
	if err != nil {
		const problem = "The client_id is not registered here. Remove this bridge from the application and add it again."
		return client{}, &refusal{"invalid_client", problem}
	}
	return registered, nil
}

func (s *AuthorizationServer) askConsent(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	asked := request{
		Client: digest(query.Get("client_id")), Redirect: query.Get("redirect_uri"),
		State: query.Get("state"), Challenge: query.Get("code_challenge"),
	}
	registered, err := s.findClient(r.Context(), query.Get("client_id"))
	asked.Name, asked.Publisher = registered.Name, registered.Publisher
	if asked.Redirect == "" && len(registered.Redirects) == 1 {
		asked.Redirect = registered.Redirects[0]
	}
	isRegistered := slices.ContainsFunc(registered.Redirects, func(uri string) bool { return sameRedirect(uri, asked.Redirect) })
	switch {
	case repeats(query):
		showProblem(w, http.StatusBadRequest, "The application sent a parameter twice.")
	case err != nil:
		showProblem(w, http.StatusBadRequest, err.Error())
	case !isRegistered || !s.allowsRedirect(asked.Redirect):
		showProblem(w, http.StatusBadRequest,
			"The redirect_uri is not one that the application registered, "+
				"or the bridge's operator has not listed it in auth.oauth.redirectUris.")
	case len(asked.State) > maxStateBytes || !utf8.ValidString(asked.State):
		showProblem(w, http.StatusBadRequest, fmt.Sprintf("The application's state must be text of up to %d bytes.", maxStateBytes))
	default:
		if refused := s.checkAuthorization(query); refused != nil {
			s.sendBackRefused(w, asked, refused)
			return
		}
		s.showConsent(w, http.StatusOK, asked, "")
	}
}

func (s *AuthorizationServer) checkAuthorization(query url.Values) *refusal {
	challenge, err := base64.RawURLEncoding.DecodeString(query.Get("code_challenge"))
	switch {
	case query.Get("response_type") == "":
		return &refusal{"invalid_request", "response_type is missing: it must be code"}
	case query.Get("response_type") != "code":
		return &refusal{"unsupported_response_type", "response_type must be code"}
	case query.Get("code_challenge_method") != "S256" || err != nil || len(challenge) != sha256.Size:
		return &refusal{"invalid_request", "PKCE is required: send code_challenge_method=S256 and a code_challenge of 43 characters"}
	case !s.servesResources(query["resource"]):
		return s.foreignResource()
	}
	return nil
}

func (s *AuthorizationServer) showConsent(w http.ResponseWriter, status int, asked request, problem string) {
	target := parseRedirect(asked.Redirect)
	view := consent{
		Bridge: s.base, Action: s.prefix + authorizePath, Client: strings.TrimSpace(asked.Name), Publisher: asked.Publisher,
		Host: target.Host, Redirect: asked.Redirect, Local: portless(asked.Redirect) != "",
		Request: pack(s.tokens, useConsent, asked, time.Now().Add(consentTTL)),
	}
	if s.login != nil {
		view.Provider = s.login.settings.Issuer
	}
	showPage(w, status, page{Consent: &view, Problem: problem})
}

func (s *AuthorizationServer) takeConsent(w http.ResponseWriter, r *http.Request) {
	// The bridge's own guard is not enough: it lets loopback pages and corsOrigins post.
	if s.sameOrigin.Check(r) != nil {
		showProblem(w, http.StatusForbidden, "Consent can be given only on the bridge's own page."+startAgain)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	formErr := r.ParseForm()
	asked, err := unpack[request](s.tokens, useConsent, r.PostForm.Get("request"))
	switch {
	case formErr != nil || err != nil || !s.allowsRedirect(asked.Redirect):
		showProblem(w, http.StatusBadRequest, "This form has expired or is not valid."+startAgain)
	case r.PostForm.Has("deny"):
		s.deny(w, r, asked)
	case s.login != nil:
		s.startLogin(w, r, asked)
	default:
		s.takeKey(w, r, asked)
	}
}

func (s *AuthorizationServer) deny(w http.ResponseWriter, r *http.Request, asked request) {
	if err := s.withdraw(r.Context(), asked); err != nil {
		s.showUnavailable(w, asked, err)
		return
	}
	s.sendBackRefused(w, asked, &refusal{"access_denied", "the user declined"})
}

func (s *AuthorizationServer) takeKey(w http.ResponseWriter, r *http.Request, asked request) {
	principal, err := s.keys.Verify(r.Context(), strings.TrimSpace(r.PostForm.Get("key")))
	switch {
	case err != nil && !isRefusedCredential(err):
		s.showUnavailable(w, asked, err)
	case principal == nil:
		problem := "That key is unknown, disabled or expired. An API key starts with mcp_ and comes from the bridge's operator."
		s.showConsent(w, http.StatusForbidden, asked, problem)
	default:
		s.approve(w, r, asked, grant{Key: principal.Grant}, principal.ID)
	}
}

// approve is the first step that stores anything.
func (s *AuthorizationServer) approve(w http.ResponseWriter, r *http.Request, asked request, approved grant, principalID string) {
	code, err := s.issueCode(r.Context(), asked, approved, principalID)
	if err != nil {
		s.showUnavailable(w, asked, err)
		return
	}
	issued, _ := unpack[voucher](s.tokens, useCode, code) // it has just been packed
	s.markBrowser(w, issued.Grant)
	s.log.Info("an OAuth client was approved", "principal", principalID, "redirectHost", parseRedirect(asked.Redirect).Host)
	s.sendBack(w, asked, url.Values{"code": {code}})
}

func (s *AuthorizationServer) showUnavailable(w http.ResponseWriter, asked request, err error) {
	s.log.Error("an OAuth consent could not be completed", "error", err)
	s.showConsent(w, http.StatusServiceUnavailable, asked,
		"The bridge could not complete this. Try again, or ask its operator to look at the log.")
}
