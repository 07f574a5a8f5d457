package accounts

import (
	"testing"

	"mcpbridge/bridge/config"
)

func TestARevocationTakesItsServersProxyAfterTheURLHasChanged(t *testing.T) {
	held := account{Server: "mail", ServerURL: "https://old.example/mcp"}
	got := held.serverAmong([]config.Server{{Name: "mail", URL: "https://new.example/mcp", Proxy: "http://proxy.example"}})
	if got.URL != held.ServerURL || got.Proxy != "http://proxy.example" {
		t.Errorf("it goes to %s through %q", got.URL, got.Proxy)
	}
}
