package remote

import (
	"testing"

	"mcpbridge/bridge/config"
)

func TestHeadersFollowAnAddressOnlyWithinTheOrigin(t *testing.T) {
	c, err := newClient(&config.Server{URL: "https://api.invalid/mcp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for address, followed := range map[string]bool{
		"/next": true, "https://API.invalid/": true, "https://api.invalid:443/": true, "https://api.invalid:/": true,
		"http://api.invalid/": false, "https://api.invalid:80/": false, "https://api.invalid:8443/": false,
		// Unicode lower-cases this letter to i, but net/http looks the name up as xn--api-....
		"https://ap\u0130.invalid/": false, "https://ap%C4%B0.invalid/": false,
	} {
		if _, err := c.resolve(c.url, address); (err == nil) != followed {
			t.Errorf("%s: want followed %t, got the error %v", address, followed, err)
		}
	}
}
