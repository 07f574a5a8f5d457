package oauth

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameLength = 200
	maxRedirects  = 10
	// maxClientID keeps an authorization URL within the 8 KiB that proxies take.
	maxClientID = 4096
)

// client is what a client_id seals.
type client struct {
	Name      string   `json:"n"`
	Redirects []string `json:"r"`
	// Publisher is the host of the client's metadata document, if it has one.
	Publisher string `json:"b,omitempty"`
}

type registration struct {
	Name          string   `json:"client_name,omitempty"`
	Redirects     []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

// register is RFC 7591. It stores nothing.
func (s *AuthorizationServer) register(w http.ResponseWriter, r *http.Request) {
	var asked registration
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil || json.Unmarshal(body, &asked) != nil {
		problem := "the body must be a JSON object of up to 64 KiB, with client_name as a string and redirect_uris as a list"
		writeJSON(w, http.StatusBadRequest, invalidMetadata(problem))
		return
	}
	if refused := checkRegistration(asked); refused != nil {
		writeJSON(w, http.StatusBadRequest, refused)
		return
	}
	// An editor registers its web version's URIs too, and works without them.
	if unlisted := slices.DeleteFunc(slices.Clone(asked.Redirects), s.allowsRedirect); len(unlisted) > 0 {
		s.log.Info("an OAuth client asked for redirect URIs that auth.oauth.redirectUris does not list",
			"client", asked.Name, "uris", fmt.Sprintf("%.200q", unlisted))
	}
	asked.Redirects = slices.DeleteFunc(asked.Redirects, func(uri string) bool { return !s.allowsRedirect(uri) })
	if len(asked.Redirects) == 0 {
		writeJSON(w, http.StatusBadRequest, refusal{"invalid_redirect_uri", fmt.Sprintf("a redirect URI must be http on loopback "+
			"(up to %d bytes, no fragment), or be added to auth.oauth.redirectUris by the bridge's operator", maxRedirectBytes)})
		return
	}
	id := pack(s.clients, useClient, client{Name: asked.Name, Redirects: asked.Redirects}, time.Time{})
	if len(id) > maxClientID {
		writeJSON(w, http.StatusBadRequest, invalidMetadata("the name and redirect URIs come to over 3,000 bytes: register fewer"))
		return
	}
	// Every client is public, whatever it asked for: the RFC lets the reply say so.
	asked.GrantTypes, asked.ResponseTypes = []string{codeGrant, refreshGrant}, []string{"code"}
	writeJSON(w, http.StatusCreated, struct {
		registration
		ID         string `json:"client_id"`
		IssuedAt   int64  `json:"client_id_issued_at"`
		AuthMethod string `json:"token_endpoint_auth_method"`
	}{asked, id, time.Now().Unix(), "none"})
}

func invalidMetadata(problem string) *refusal { return &refusal{"invalid_client_metadata", problem} }

func checkRegistration(asked registration) *refusal {
	switch {
	case utf8.RuneCountInString(asked.Name) > maxNameLength || strings.ContainsFunc(asked.Name, unicode.IsControl):
		return invalidMetadata(fmt.Sprintf("client_name may have up to %d characters, and no control characters", maxNameLength))
	case len(asked.GrantTypes) > 0 && !slices.Contains(asked.GrantTypes, codeGrant),
		len(asked.ResponseTypes) > 0 && !slices.Contains(asked.ResponseTypes, "code"):
		return invalidMetadata("only the authorization_code grant, with the response type code, is offered")
	case len(asked.Redirects) == 0 || len(asked.Redirects) > maxRedirects:
		return &refusal{"invalid_redirect_uri", fmt.Sprintf("redirect_uris must list 1 to %d URIs", maxRedirects)}
	}
	return nil
}
