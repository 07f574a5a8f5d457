package jwtauth

import (
	"cmp"
	"context"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wire/rawjson"
)

// publicKey is the members of a JWK that verify a signature. A shared secret has no place in it.
type publicKey struct {
	ID        string `json:"kid"`
	Type      string `json:"kty"`
	Use       string `json:"use,omitempty"`
	Algorithm string `json:"alg,omitempty"`
	N         string `json:"n,omitempty"`
	E         string `json:"e,omitempty"`
	Curve     string `json:"crv,omitempty"`
	X         string `json:"x,omitempty"`
	Y         string `json:"y,omitempty"`
}

// keySet is the issuer's keys and the tokens that they have verified, which are thus forgotten when the keys change.
type keySet struct {
	published []publicKey
	byID      map[string][]keyfunc.Keyfunc
	// standing has, for each id, a context that ends when the issuer withdraws it.
	standing map[string]standing

	verified auth.Cache[auth.Principal]
}

type standing struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// succeed ends what the keys of an earlier set have let in, unless this one has them too. before may be nil.
func (s *keySet) succeed(before *keySet) {
	s.standing = map[string]standing{}
	for id, known := range cmp.Or(before, &keySet{}).standing {
		if s.byID[id] == nil {
			known.cancel()
		} else {
			s.standing[id] = known
		}
	}
	for id := range s.byID {
		if _, isKnown := s.standing[id]; !isKnown {
			ctx, cancel := context.WithCancel(context.Background())
			s.standing[id] = standing{ctx, cancel}
		}
	}
}

// newKeySet passes over keys that it cannot use, as RFC 7517 asks.
func newKeySet(published []publicKey) *keySet {
	set := &keySet{published: published, byID: map[string][]keyfunc.Keyfunc{}}
	for _, key := range published {
		if key.ID == "" || key.Type == "oct" || key.Use != "" && key.Use != "sig" {
			continue
		}
		if parsed, err := keyfunc.NewJWKJSON(rawjson.Marshal(key)); err == nil {
			set.byID[key.ID] = append(set.byID[key.ID], parsed)
		}
	}
	return set
}

// keysFor returns the keys of an id that allow the token's algorithm.
func (s *keySet) keysFor(kid string, token *jwt.Token) (fitting jwt.VerificationKeySet) {
	for _, candidate := range s.byID[kid] {
		if key, err := candidate.Keyfunc(token); err == nil {
			fitting.Keys = append(fitting.Keys, key)
		}
	}
	return fitting
}

// recall returns the principal of a token that has been verified and has not expired, or nil.
func (s *keySet) recall(token string) *auth.Principal {
	if s == nil {
		return nil
	}
	principal := s.verified.Get(token)
	if principal == nil || !time.Now().Before(principal.Expires) {
		return nil
	}
	return principal
}
