package web

import (
	"net/url"
	"strings"
	"testing"
)

func TestAppPolicyAllowsWhatAViewDeclaresButNeverTheBridge(t *testing.T) {
	for source, isAllowed := range map[string]bool{
		"https://cdn.example.org/npm/three@0.160.0/": true,
		"https://CDN.Example.org":                    true,
		"https://Bridge.Example.com":                 false,
		"https://*.EXAMPLE.com":                      false,
		"http://LOCALHOST:7557":                      false,
		"https://bridge.example.com/@a.example.org":  false,
		"https://a.example.org@bridge.example.com":   false,
		"https://a.example.org/;script-src":          false,
	} {
		policy := appPolicy(url.Values{"connectDomains": {source}}, "https://bridge.example.com", "//127.0.0.1:7557")
		if strings.Contains(policy, source) != isAllowed {
			t.Errorf("%s gives %s", source, policy)
		}
	}
}
