package oauth

import (
	"maps"
	"net/http"
)

const (
	issuerMetadataPath = "/.well-known/oauth-authorization-server"
	keySetPath         = "/oauth/jwks"
)

func (s *AuthorizationServer) addIssuerMetadata(routes map[string]http.Handler) {
	metadata := map[string]any{
		"issuer":                                         s.base,
		"authorization_endpoint":                         s.base + authorizePath,
		"token_endpoint":                                 s.base + tokenPath,
		"registration_endpoint":                          s.base + registerPath,
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          []string{codeGrant, refreshGrant},
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none"},
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	}
	routes["GET "+issuerMetadataPath] = document(metadata)
	if s.prefix == "" {
		return
	}
	routes["GET "+issuerMetadataPath+s.prefix] = document(metadata)
	// Of the places that MCP clients try, only OpenID's lies below the prefix. They insist on its fields, though no ID token is issued.
	openID := map[string]any{
		"jwks_uri": s.base + keySetPath, "subject_types_supported": []string{"public"}, "id_token_signing_alg_values_supported": []string{},
	}
	maps.Copy(openID, metadata)
	routes["GET /.well-known/openid-configuration"] = document(openID)
	routes["GET "+keySetPath] = document(map[string]any{"keys": []string{}})
}

func document(value any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, value) })
}
