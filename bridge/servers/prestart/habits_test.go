package prestart

import (
	"strconv"
	"strings"
	"testing"
)

func TestHabitsPreferTheUsersOwnThenMostUsersThenTheFirst(t *testing.T) {
	var h habits
	check := func(user, among, want string) {
		t.Helper()
		if got := strings.Join(h.guess(user, strings.Fields(among)), " "); got != want {
			t.Errorf("%s among %s: got %q, want %q", user, among, got, want)
		}
	}
	check("ann", "a b c d", "a b c")
	h.note("ann", "d")
	h.note("ann", "b")
	h.note("ann", "b")
	h.note("bob", "d")
	check("ann", "a b c d", "b d")
	check("bob", "a b c d", "d")
	check("bob", "a b c", "b")
	check("new", "a b c d", "d b")
	h.forget("ann")
	check("ann", "a b c d", "d")
}

func TestHabitsAreBounded(t *testing.T) {
	var h habits
	for server := range 2 * maxRememberedServers {
		h.note("first", strconv.Itoa(server))
	}
	if len(h.users) != maxRememberedServers {
		t.Errorf("one user has %d servers", len(h.users))
	}
	for user := range maxRememberedUsers {
		h.note(strconv.Itoa(user), "s")
	}
	if len(h.byUser) != maxRememberedUsers || len(h.users) != 1 {
		t.Errorf("%d users of %v", len(h.byUser), h.users)
	}
}
