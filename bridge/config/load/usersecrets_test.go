package load

import (
	"testing"

	"mcpbridge/bridge/config"
)

func TestLibreChatsUserVariablesAreSecrets(t *testing.T) {
	s, _ := loadForeign(t, "librechat.yaml", `
version: 1.2.8
mcpServers:
  notes:
    url: https://a.example
    headers: {X-Key: "{{MY_KEY}}"}
    apiKey: {source: user, authorization_type: bearer}
    customUserVars: {MY_KEY: {title: My key, description: See the site}}
`)
	equal(t, s.Error, "")
	equal(t, s.UserSecrets, []config.UserSecret{
		{Name: "apiKey", Title: "API key", Sensitive: true},
		{Name: "MY_KEY", Title: "My key", Description: "See the site", Sensitive: true},
	})
	launched := s.WithUserSecrets(map[string]string{"MY_KEY": "${principal}", "apiKey": "b"})
	equal(t, launched.Headers, map[string]string{"X-Key": "${principal}", "Authorization": "Bearer b"})
}

func TestASecretIsRefusedWhereOthersCouldReadIt(t *testing.T) {
	for keys, want := range map[string]string{
		`args: ["${secret:a}"]`:                     "works only in a server's env values and headers",
		`env: {A: "${file:${userDir}/key}"}`:        "${secret:NAME}",
		`env: {A: "${secret:a}"}, secrets: {b: {}}`: "secrets.b is not used",
		`env: {A: "${secret:a}"}, scope: shared`:    "scope",
	} {
		_, err := tryLoad("--config", write(t.TempDir(), "bridge.yaml", "auth: {keys: true}\nmcpServers: {a: {command: sh, "+keys+"}}"))
		refused(t, err, want)
	}
}
