package share

import "strings"

// orgOf is the group of an owner of whom only the name is known. Within an organisation, that is "org\x00user".
func orgOf(owner string) string {
	if org, _, inOrg := strings.Cut(owner, "\x00"); inOrg {
		return org
	}
	return ""
}
