package load

import (
	"testing"

	"mcpbridge/bridge/config"
)

func TestADestinationIsAPortOrAHostWithOne(t *testing.T) {
	for text, want := range map[string]string{
		"443": "443", "API.example.com.:443": "api.example.com:443", "*.example.com:80": "*.example.com:80",
		"[::ffff:10.0.0.1]:1": "10.0.0.1:1",
		"[::1]:1":             "[::1]:1", "example.com": "", "https://example.com": "", "*:443": "",
		":443": "", "a.*.com:1": "", "0.0.0.0:1": "",
		"10.0.0.0/8:1": "", "127.1:80": "", "a:0": "", "65536": "",
	} {
		var d config.Destination
		if err := d.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%s gives %v, %v", text, d, err)
		}
	}
}
