package web

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

var routes = Routes()

// get routes as the bridge does, with the trailing slash gone from the path.
func get(t *testing.T, target string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	request.URL.Path = "/" + strings.Trim(request.URL.Path, "/")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	handler := routes[request.URL.Path]
	if handler == nil {
		handler = routes["/assets/*"]
	}
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	return reply
}

func TestPagesLinkWithinAPathPrefix(t *testing.T) {
	for _, target := range []string{"/", "/?a", "/docs", "/docs/", "/docs?a=/", "/redoc", "/redoc/?a"} {
		reply := get(t, target)
		if policy := reply.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'self';") {
			t.Errorf("%s has the policy %q", target, policy)
		}
		seenAt, _ := url.Parse("http://proxy/prefix" + target)
		links := regexp.MustCompile(`(?:src|href)="(.*?)"`).FindAllStringSubmatch(reply.Body.String(), -1)
		if len(links) == 0 {
			t.Errorf("%s has no links", target)
		}
		for _, link := range links {
			resolved, _ := seenAt.Parse(link[1])
			path, inside := strings.CutPrefix(resolved.String(), "http://proxy/prefix")
			if !inside || path != "/openapi.json" && get(t, path).Code != http.StatusOK {
				t.Errorf("%s links to %s", target, resolved)
			}
		}
	}
}

func TestAssetsAreGzippedOnlyOnRequest(t *testing.T) {
	for _, target := range []string{"/assets/swagger-ui.css", "/assets/playground.js", "/client.js", "/elements.js", "/elements-apps.js"} {
		t.Run(target, func(t *testing.T) { checkEncodings(t, target) })
	}
}

func checkEncodings(t *testing.T, target string) {
	t.Helper()
	packed := get(t, target, "Accept-Encoding", "br, GZIP;q=0.5")
	if packed.Header().Get("Content-Encoding") != "gzip" || packed.Header().Get("Vary") != "Accept-Encoding" {
		t.Fatal(packed.Header())
	}
	inflated := inflate(packed.Body.Bytes())
	for _, accepted := range []string{"", "br", "gzip; q=0"} {
		plain := get(t, target, "Accept-Encoding", accepted, "If-None-Match", packed.Header().Get("ETag"))
		if plain.Header().Get("Content-Encoding") != "" || !bytes.Equal(plain.Body.Bytes(), inflated) {
			t.Errorf("Accept-Encoding %q: %d %v", accepted, plain.Code, plain.Header())
		}
	}
	again := get(t, target, "Accept-Encoding", "gzip", "If-None-Match", packed.Header().Get("ETag"))
	if again.Code != http.StatusNotModified {
		t.Errorf("a repeat got %d", again.Code)
	}
}

func TestAnAssetIsCompressedOnce(t *testing.T) {
	script := newAsset("client.js")
	if first, second := script.gzipped(), script.gzipped(); &first.body[0] != &second.body[0] {
		t.Error("each request has a copy of its own")
	}
}

func TestClientIsServedAsAModule(t *testing.T) {
	reply := get(t, "/client.js")
	if !strings.HasPrefix(reply.Header().Get("Content-Type"), "text/javascript") || !strings.Contains(reply.Body.String(), "export") {
		t.Errorf("got %d %v", reply.Code, reply.Header())
	}
}

func TestOnlyAssetsAreServed(t *testing.T) {
	for _, target := range []string{"/assets/", "/assets/../pages/docs.html", "/assets/swagger-ui.css.gz"} {
		if reply := get(t, target); reply.Code != http.StatusNotFound {
			t.Errorf("%s got %d", target, reply.Code)
		}
	}
}

func TestAViewsPolicyHasWhatItDeclaresButNeverTheBridge(t *testing.T) {
	declared := url.Values{"connectDomains": {
		"https://api.other.test", "*", "https://*.com", "https://a.test; script-src *", "'unsafe-eval'", "http://127.0.0.1:*",
		"http://127.0.0.1:7557", "http://localhost:7557", "ws://127.0.0.9:7557/mcp",
		"http://*.example.com", "https://tools.example.com:443",
	}}
	policy := appPolicy(declared, "https://tools.example.com/prefix", "//127.0.0.1:7557")
	if !strings.Contains(policy, "connect-src data: blob: https://api.other.test") ||
		regexp.MustCompile(`7557|example|\*|connect-src[^;]*eval|same-origin`).MatchString(policy) {
		t.Error(policy)
	}
}
