// Package jwtauth accepts the JWT access tokens of an outside authorization server.
package jwtauth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const (
	maxTokenBytes = 32 << 10
	// clockSkew is how far the issuer's clock may run ahead of ours.
	clockSkew   = time.Minute
	grantPrefix = "jwt:"
)

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	settings config.JWT
	parser   *jwt.Parser
	issuer   *issuerKeys
}

// New starts to fetch the issuer's keys in the background, and follows them until Close.
func New(settings config.JWT, log *slog.Logger) *Verifier {
	return newVerifier(settings, log, &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute})
}

func newVerifier(settings config.JWT, log *slog.Logger, transport http.RoundTripper) *Verifier {
	algorithms := []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
	return &Verifier{
		settings: settings, issuer: followIssuer(newFetcher(settings, transport), log),
		// claims.check does that part, with messages that name the way out.
		parser: jwt.NewParser(jwt.WithValidMethods(algorithms), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation()),
	}
}

// Close stops following the issuer.
func (v *Verifier) Close() { v.issuer.close() }

// Verify returns the principal of a credential that has the form of a JWT.
func (v *Verifier) Verify(ctx context.Context, credential string) (*auth.Principal, error) {
	if strings.Count(credential, ".") != 2 {
		return nil, nil
	}
	if len(credential) > maxTokenBytes {
		return nil, refuse("it is over the limit of %s", config.Size(maxTokenBytes))
	}
	if principal := v.issuer.current.Load().usable().recall(credential); principal != nil {
		return principal, nil
	}
	var stated claims
	var signers *keySet
	var kid string
	_, err := v.parser.ParseWithClaims(credential, &stated, func(token *jwt.Token) (_ any, err error) {
		kid, _ = token.Header["kid"].(string)
		if kid == "" {
			return nil, refuse("its header has no kid")
		}
		if _, critical := token.Header["crit"]; critical {
			return nil, refuse("its header demands an extension (crit)")
		}
		// This comes first so that a token that is not for us causes no fetch.
		if err := stated.check(v.settings, time.Now()); err != nil {
			return nil, err
		}
		signers, err = v.issuer.keySetWith(ctx, kid)
		if err != nil {
			return nil, err
		}
		return signers.keysFor(kid, token), nil
	})
	if err != nil {
		return nil, explain(err)
	}
	payload, _ := v.parser.DecodeSegment(strings.Split(credential, ".")[1]) // it has been decoded before
	principal := stated.grant(kid, stated.roles(payload, v.settings.RolesClaim), payload).principal()
	principal.Revoked = signers.standing[kid].ctx
	signers.verified.Put(credential, principal)
	return principal, nil
}

// Resume returns the principal whose Grant this is, until its token expires or the issuer withdraws the signing key.
func (v *Verifier) Resume(ctx context.Context, text string) (*auth.Principal, error) {
	var granted grant
	if document, ours := strings.CutPrefix(text, grantPrefix); !ours || json.Unmarshal([]byte(document), &granted) != nil {
		return nil, nil
	}
	if time.Now().Unix() >= granted.Expires {
		return nil, fault.New(fault.Unauthorized, "the token that this URL stands for has expired")
	}
	signers, err := v.issuer.keySetWith(ctx, granted.KeyID)
	if err != nil {
		return nil, err
	}
	principal := granted.principal()
	principal.Revoked = signers.standing[granted.KeyID].ctx
	return principal, nil
}

// explain words a failure without the library's text, which may quote the token.
func explain(err error) error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if errors.Is(err, jwt.ErrTokenMalformed) {
		return refuse("it is not a well-formed JWT")
	}
	return refuse("its signature is not the issuer's. The alg must be one of RS*, PS*, ES* and EdDSA: none and HMAC are never accepted")
}

func refuse(format string, args ...any) error {
	return fault.New(fault.Unauthorized, "the token is not valid: "+format, args...)
}
