// Package auth turns a credential into a principal.
package auth

// Principal is who a caller is. It never changes.
type Principal struct {
	// ID is unique and safe to log.
	ID    string
	Admin bool
	// Shared is set when several people may be this principal, as with one token for a team.
	Shared bool
	// Grant lets a ticket or a signed URL stand for the credential, through Resume. It never leaves the bridge unsealed.
	Grant string
	// Ended is closed when the credential stops being valid. It is nil if that cannot happen.
	Ended <-chan struct{}
}

// Local is the principal of stdio and the command line.
func Local() *Principal { return &Principal{ID: "local", Admin: true} }
