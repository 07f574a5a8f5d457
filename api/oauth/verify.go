package oauth

import (
	"context"
	"strings"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wire/fault"
)

// Verify returns the principal that an access token of the bridge's own stands for.
func (p *Resource) Verify(ctx context.Context, credential string) (*auth.Principal, error) {
	sealed, ours := strings.CutPrefix(credential, accessPrefix)
	if !ours || p.consents == nil {
		return nil, nil
	}
	token, err := unpack[access](p.consents.tokens, useAccess, sealed)
	if err != nil {
		return nil, fault.New(fault.Unauthorized, "the access token is not valid, as %v: refresh it, or connect again", err)
	}
	principal, err := p.consents.principalOf(ctx, token.Grant)
	if err != nil {
		return nil, err
	}
	return principal.ExpiringBy(time.UnixMilli(token.Expires)), nil
}

// Resume returns the principal of a consent, while that holds.
func (p *Resource) Resume(ctx context.Context, grant string) (*auth.Principal, error) {
	id, ours := strings.CutPrefix(grant, consentPrefix)
	if !ours || p.consents == nil {
		return nil, nil
	}
	return p.consents.principalOf(ctx, id)
}
