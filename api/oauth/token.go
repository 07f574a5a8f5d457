package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	codeGrant    = "authorization_code"
	refreshGrant = "refresh_token"

	minVerifier, maxVerifier = 43, 128
)

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
}

func (s *AuthorizationServer) token(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	var reply *tokenReply
	offered, err := s.readVoucher(r)
	if err == nil {
		// A client that leaves must not stop the exchange halfway.
		reply, err = s.exchange(context.WithoutCancel(r.Context()), offered)
	}
	var refused *refusal
	switch {
	case err == nil:
		writeJSON(w, http.StatusOK, reply)
	case errors.As(err, &refused):
		writeJSON(w, http.StatusBadRequest, refused)
	case isRefusedCredential(err):
		writeJSON(w, http.StatusBadRequest, refusal{"invalid_grant", err.Error()})
	default:
		s.log.Error("an OAuth token could not be issued", "error", err)
		writeJSON(w, http.StatusServiceUnavailable, refusal{"temporarily_unavailable", "the bridge cannot use its store: try again"})
	}
}

// readVoucher checks all that needs no store, so that a faulty request spends nothing.
func (s *AuthorizationServer) readVoucher(r *http.Request) (voucher, error) {
	if r.ParseForm() != nil || repeats(r.PostForm) || r.PostForm.Get("grant_type") == "" {
		return voucher{}, &refusal{"invalid_request",
			"send a form (application/x-www-form-urlencoded) of up to 64 KiB, with grant_type and no parameter twice"}
	}
	form := r.PostForm
	grantType, clientID := form.Get("grant_type"), form.Get("client_id")
	if clientID == "" {
		clientID, _, _ = r.BasicAuth()
	}
	_, err := s.clients.Open(useClient, clientID)
	switch {
	case grantType != codeGrant && grantType != refreshGrant:
		return voucher{}, &refusal{"unsupported_grant_type", "grant_type must be authorization_code or refresh_token"}
	case err != nil && !namesDocument(clientID):
		return voucher{}, &refusal{"invalid_client", "client_id is missing or is not registered here: register again"}
	case !s.servesResources(form["resource"]):
		return voucher{}, s.foreignResource()
	case grantType == refreshGrant:
		return s.openVoucher(useRefresh, "refresh_token", strings.TrimPrefix(form.Get("refresh_token"), refreshPrefix), clientID)
	}
	code, err := s.openVoucher(useCode, "code", form.Get("code"), clientID)
	if err != nil {
		return code, err
	}
	return code, checkProof(code, form)
}

func (s *AuthorizationServer) openVoucher(use, parameter, sealed, clientID string) (voucher, error) {
	opened, err := unpack[voucher](s.tokens, use, sealed)
	switch {
	case sealed == "":
		return opened, &refusal{"invalid_request", parameter + " is missing"}
	case err != nil:
		return opened, &refusal{"invalid_grant", parameter + " is not valid, as " + err.Error()}
	case opened.Client != digest(clientID):
		return opened, &refusal{"invalid_grant", parameter + " was issued to another client"}
	}
	return opened, nil
}

func checkProof(code voucher, form url.Values) error {
	verifier, redirect := form.Get("code_verifier"), form.Get("redirect_uri")
	switch {
	case len(verifier) < minVerifier || len(verifier) > maxVerifier || digest(verifier) != code.Challenge:
		return &refusal{"invalid_grant", "code_verifier must have 43 to 128 characters and match the code_challenge"}
	// OAuth 2.1 clients may leave it out.
	case redirect != "" && redirect != code.Redirect:
		return &refusal{"invalid_grant", "redirect_uri is not the one that the code was sent to"}
	}
	return nil
}

// exchange spends a voucher for new tokens. Spending comes last, so a store that fails on the way leaves the old one good.
func (s *AuthorizationServer) exchange(ctx context.Context, offered voucher) (*tokenReply, error) {
	principal, err := s.principalOf(ctx, offered.Grant)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	accessEnd := sooner(now.Add(accessTTL), principal.Expires)
	refreshEnd := sooner(now.Add(refreshTTL), principal.Expires)
	next := voucher{Grant: offered.Grant, Serial: rand.Text(), Client: offered.Client}
	if _, err := s.unspent.Of(principal.ID).Add(ctx, next.Serial, []byte(next.Grant), refreshEnd.Sub(now)); err != nil {
		return nil, err
	}
	if err := s.grants.Renew(ctx, next.Grant, refreshEnd.Sub(now)); err != nil {
		return nil, err
	}
	isGood, err := s.spend(ctx, offered)
	if err != nil {
		return nil, err
	}
	if !isGood {
		s.log.Warn("an OAuth code or refresh token was used twice, so its consent is ended", "principal", principal.ID)
		return nil, s.endGrant(ctx, next)
	}
	return &tokenReply{
		AccessToken: accessPrefix + pack(s.tokens, useAccess, access{Grant: next.Grant, Expires: accessEnd.UnixMilli()}, accessEnd),
		TokenType:   "Bearer", ExpiresIn: int64(accessEnd.Sub(now) / time.Second),
		RefreshToken: refreshPrefix + pack(s.tokens, useRefresh, next, refreshEnd),
	}, nil
}

// spend reports whether a voucher was still good. A refresh token stays so for a moment, since clients refresh for several calls at once.
func (s *AuthorizationServer) spend(ctx context.Context, offered voucher) (bool, error) {
	if isCode := offered.Challenge != ""; isCode {
		unspent, err := s.unspent.Take(ctx, offered.Serial)
		return unspent != nil, err
	}
	if first, err := s.unspent.Swap(ctx, offered.Serial, []byte(offered.Grant), []byte("spent"), refreshGrace); first || err != nil {
		return first, err
	}
	justSpent, err := s.unspent.Get(ctx, offered.Serial)
	return justSpent != nil, err
}

// endGrant answers a second use: one of the two users is a thief, and there is no telling which.
func (s *AuthorizationServer) endGrant(ctx context.Context, unissued voucher) error {
	if err := s.end(ctx, unissued.Grant); err != nil {
		return err
	}
	_, _ = s.unspent.Take(ctx, unissued.Serial) // nobody holds it, and it expires anyway
	return &refusal{"invalid_grant", "this code or refresh token has been used before, which ends its consent: connect again"}
}
