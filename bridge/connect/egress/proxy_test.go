package egress

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"mcpbridge/bridge/config"
)

// hosts is a resolver that notes what it is asked. Nothing is dialled in these tests.
type hosts struct {
	addresses map[string]string
	asked     []string
}

func (h *hosts) LookupNetIP(_ context.Context, _, name string) (found []netip.Addr, _ error) {
	h.asked = append(h.asked, name)
	for address := range strings.FieldsSeq(h.addresses[strings.TrimSuffix(name, ".")]) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func TestOnlyWhatIsGrantedIsResolvedOrAdmitted(t *testing.T) {
	grants := &config.Sandbox{DenyHosts: []string{"NO.cdn.test", "10.0.0.6"}}
	for text := range strings.FieldsSeq("api.test:443 *.cdn.test:443 db.test:5432 10.0.0.5:5432 10.0.0.6:1 cached.test:22") {
		grants.Connect = append(grants.Connect, config.Destination{})
		if err := grants.Connect[len(grants.Connect)-1].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	resolver := &hosts{addresses: map[string]string{
		"api.test": "1.0.0.1 10.0.0.9", "a.b.cdn.test": "1.0.0.2", "inner.cdn.test": "::ffff:127.0.0.1",
		"db.test": "10.0.0.5", "cached.test": "1.0.0.3",
	}}
	var told []string
	refusals := NewRefusals(func(text string) { told = append(told, text) })
	refusals.limiter.SetLimit(rate.Inf)
	gate := NewProxy(grants, resolver, refusals)
	for _, name := range []string{"secret.api.test", "cdn.test", "xcdn.test", "no.cdn.test"} {
		if found, _ := gate.resolve(t.Context(), name); found != nil || resolver.asked != nil {
			t.Errorf("%s was looked up", name)
		}
	}
	for name, want := range map[string]string{
		"api.test": "[1.0.0.1]", "a.b.cdn.test": "[1.0.0.2]", "inner.cdn.test": "[]", "db.test": "[10.0.0.5]",
	} {
		if found, _ := gate.resolve(t.Context(), name); fmt.Sprint(found) != want {
			t.Errorf("%s gives %v", name, found)
		}
	}
	for to, want := range map[string]bool{
		"1.0.0.1:443": true, "1.0.0.2:443": true, "10.0.0.5:5432": true, "1.0.0.3:22": true, "10.0.0.6:1": false,
		"1.0.0.1:80": false, "10.0.0.9:443": false, "127.0.0.1:443": false, "10.0.0.5:443": false, "1.0.0.4:443": false,
	} {
		if gate.admits(t.Context(), netip.MustParseAddrPort(to)) != want {
			t.Errorf("%s: admitted is not %t", to, want)
		}
	}
	for _, want := range []string{`"secret.api.test"`, `"api.test:80"`, `"1.0.0.4:443"`, "add 127.0.0.1:443"} {
		if !strings.Contains(strings.Join(told, "\n"), want) {
			t.Errorf("%s is missing from %q", want, told)
		}
	}
}

func TestRefusalsAreToldAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := 0
		refusals := NewRefusals(func(string) { told++ })
		for range 100 {
			refusals.tell("the same")
		}
		for i := range 6000 {
			refusals.tell(fmt.Sprint(i))
			time.Sleep(10 * time.Millisecond)
		}
		if told < 19 || told > 20 {
			t.Errorf("%d refusals were told in a minute", told)
		}
	})
}
