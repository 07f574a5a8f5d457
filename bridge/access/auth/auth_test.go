package auth

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

func TestReplacingATokenEndsWhatItOpenedAndWhatItMinted(t *testing.T) {
	a := New(config.Auth{Token: "team", AdminToken: "old"})
	team, _ := a.Authenticate(t.Context(), "team")
	admin, _ := a.Authenticate(t.Context(), "old")
	minter, _ := admin.Delegate()
	a.Apply(config.Auth{Token: "team", AdminToken: "new"})
	if team.HasEnded() || !admin.HasEnded() || !minter.HasEnded() {
		t.Errorf("ended: the team's %t, the admin's %t, its delegate %t", team.HasEnded(), admin.HasEnded(), minter.HasEnded())
	}
	_, byToken := a.Authenticate(t.Context(), "old")
	_, byGrant := a.Resume(t.Context(), admin.Grant)
	if !fault.Is(byToken, fault.Unauthorized) || !fault.Is(byGrant, fault.Unauthorized) {
		t.Errorf("got %v and %v", byToken, byGrant)
	}
}

func TestOnlyAServiceActsForAUserAndOnlyInItsOrganisation(t *testing.T) {
	service := &Principal{ID: "key:1", Roles: []string{ServiceRole}, Org: "acme", Claims: []byte("{}")}
	ann, err := service.ActFor("", "ann")
	if err != nil || ann.Label() != "acme:user:ann" || ann.Actor != "key:1" || ann.Claims != nil {
		t.Fatalf("got %+v, %v", ann, err)
	}
	for _, c := range []struct {
		by        *Principal
		org, user string
		want      fault.Code
	}{
		{service, "other", "ann", fault.Forbidden}, {ann, "", "bob", fault.Forbidden},
		{&Principal{ID: "key:2"}, "", "ann", fault.Forbidden},
		{service, AnyOrg, "ann", fault.BadRequest}, {service, "", "a\x00b", fault.BadRequest},
	} {
		if _, err := c.by.ActFor(c.org, c.user); !fault.Is(err, c.want) {
			t.Errorf("%s for %q in %q: %v", c.by.ID, c.user, c.org, err)
		}
	}
}

// generation is the Deletions in which every user has it.
type generation string

func (generation) Revoked(credential context.Context, _ string) context.Context { return credential }
func (g generation) Generation(string) string                                   { return string(g) }
func (generation) Refresh() error                                               { return nil }

func (g generation) Check(_, given string) error {
	if g != "" && string(g) != given {
		return errors.New("deleted")
	}
	return nil
}

// oneService is the Source of one key.
type oneService struct{ *Principal }

func (s oneService) Verify(context.Context, string) (*Principal, error) { return s.Principal, nil }
func (s oneService) Resume(context.Context, string) (*Principal, error) { return s.Principal, nil }

func TestAGrantToActEndsWithItsUsersGeneration(t *testing.T) {
	a, service := New(config.Auth{Keys: true}), &Principal{ID: "key:1", Roles: []string{ServiceRole}, Grant: "key:1"}
	a.Add(oneService{service})
	a.Deletions = generation("")
	first, _ := a.ActFor(service, "", "ann")
	if first.Grant != `act:["","ann","key:1"]` {
		t.Errorf("the grant has lost its stored form: %s", first.Grant)
	}
	a.Deletions = generation("next")
	next, _ := a.ActFor(service, "", "ann")
	_, old := a.Resume(t.Context(), first.Grant)
	_, current := a.Resume(t.Context(), next.Grant)
	if old == nil || current != nil {
		t.Errorf("the old grant gives %v, and the current one %v", old, current)
	}
}

func TestACacheStaysWithinItsBytes(t *testing.T) {
	var cache Cache[int]
	long := strings.Repeat("x", cacheBytes/10)
	for n := range 30 {
		cache.Put(long+strconv.Itoa(n), &n)
	}
	if len(cache.entries) != 9 || cache.size > cacheBytes || cache.Get("other") != nil {
		t.Errorf("it holds %d tokens of %d bytes", len(cache.entries), cache.size)
	}
}
