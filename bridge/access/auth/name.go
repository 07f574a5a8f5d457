package auth

import (
	"slices"
	"strings"
)

// Name is a principal's ID with its organisation, which may be empty.
type Name struct{ Org, ID string }

// NameOf reads a user as an operator writes them: by their app's own id, or as the ledger has them.
func NameOf(org, user string) Name {
	kind, _, hasKind := strings.Cut(user, ":")
	if hasKind && slices.Contains([]string{"user", "key", "sub"}, kind) {
		return Name{org, user}
	}
	return Name{org, "user:" + user}
}

// NameOfOwner is the reverse of Owner.
func NameOfOwner(owner string) Name {
	if org, id, inOrg := strings.Cut(owner, "\x00"); inOrg {
		return Name{org, id}
	}
	return Name{ID: owner}
}

// Owner is that of the principal.
func (n Name) Owner() string {
	if n.Org == "" {
		return n.ID
	}
	return n.Org + "\x00" + n.ID
}

// Covers reports whether another name is this one. A name with no organisation stands for the user of any.
func (n Name) Covers(other Name) bool { return n.ID == other.ID && (n.Org == "" || n.Org == other.Org) }
