package oauth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
)

const (
	codeTTL   = 2 * time.Minute
	accessTTL = time.Hour
	// refreshTTL starts again at each refresh.
	refreshTTL = 30 * 24 * time.Hour
	// refreshGrace is how long a refresh token still works after its first use.
	refreshGrace = 30 * time.Second
	maxGrants    = 100_000
	// maxApprovals bounds how often one request is remembered as allowed.
	maxApprovals = 32

	accessPrefix  = "bat_"
	refreshPrefix = "brt_"
	// consentPrefix starts a Principal.Grant, and is in stored links.
	consentPrefix = "login:"
)

// grant is one consent. Its code and every token that follows from it hold only while it is stored.
type grant struct {
	// Key is a key's Principal.Grant.
	Key  string `json:"key,omitempty"`
	User *user  `json:"user,omitempty"`
}

// voucher is what a code or a refresh token seals. It can be spent while its Serial is in the unspent table.
type voucher struct {
	Grant  string `json:"g"`
	Serial string `json:"s"`
	Client string `json:"c"`
	// Only a code has these.
	Redirect  string `json:"r,omitempty"`
	Challenge string `json:"p,omitempty"`
}

// access is what an access token seals.
type access struct {
	Grant   string `json:"g"`
	Expires int64  `json:"e"`
}

func (s *AuthorizationServer) issueCode(ctx context.Context, asked request, approved grant, owner string) (string, error) {
	code := voucher{Grant: rand.Text(), Serial: rand.Text(), Client: asked.Client, Redirect: asked.Redirect, Challenge: asked.Challenge}
	record, _ := json.Marshal(approved) // a plain struct
	if _, err := s.grants.Of(owner).Add(ctx, code.Grant, record, codeTTL); err != nil {
		return "", err
	}
	if _, err := s.unspent.Of(owner).Add(ctx, code.Serial, []byte(code.Grant), codeTTL); err != nil {
		return "", err
	}
	err := storage.Update(ctx, s.approvals.Of(owner), asked.key(), consentTTL, func(earlier []byte) ([]byte, error) {
		grants := append(strings.Fields(string(earlier)), code.Grant)
		return []byte(strings.Join(grants[max(0, len(grants)-maxApprovals):], " ")), nil
	})
	return pack(s.tokens, useCode, code, time.Now().Add(codeTTL)), err
}

// withdraw ends what a user has allowed for a request before they went back and denied it.
func (s *AuthorizationServer) withdraw(ctx context.Context, asked request) error {
	grants, err := s.approvals.Get(ctx, asked.key())
	for id := range strings.FieldsSeq(string(grants)) {
		if err := s.end(ctx, id); err != nil {
			return err
		}
	}
	return err
}

// isRefusedCredential tells a bad credential from a store that failed.
func isRefusedCredential(err error) bool {
	return fault.Is(err, fault.Unauthorized) || fault.Is(err, fault.Forbidden)
}

func sooner(end, unlessZero time.Time) time.Time {
	if !unlessZero.IsZero() && unlessZero.Before(end) {
		return unlessZero
	}
	return end
}
