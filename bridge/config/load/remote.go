package load

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"mcpbridge/bridge/config"
)

// ownParams are those on which a sign-in's safety rests.
var ownParams = []string{
	"client_id", "client_secret", "code_challenge", "code_challenge_method", "grant_type", "redirect_uri", "response_type", "state",
}

// checkOAuth takes nil too.
func checkOAuth(o *config.ServerOAuth) error {
	if o == nil {
		return nil
	}
	if o.Issuer != "" && !isWebURL(o.Issuer) {
		return errors.New("oauth.issuer is not a valid http:// or https:// URL")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		if slices.Contains(ownParams, name) {
			return fmt.Errorf("oauth.params cannot have %s, which the bridge sets itself", name)
		}
	}
	return nil
}

func isProxyURL(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme)
}
