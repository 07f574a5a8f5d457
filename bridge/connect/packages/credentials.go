package packages

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// managerVariable matches the variables that are meant for a package manager.
	managerVariable = regexp.MustCompile(`(?i)^(NPM_CONFIG_|UV_|PIP_|NPM_TOKEN$|NODE_AUTH_TOKEN$)`)
	credentialName  = regexp.MustCompile(`(?i)auth|token|password|username|(^|[_:])(key|keyfile|cert|certfile|otp)$`)
	userInfo        = regexp.MustCompile(`://[^/\s"]+@`)
	netrcEntry      = regexp.MustCompile(`(^|\s)(machine|default|macdef)\s`)
)

func withoutUserInfo(text string) string { return userInfo.ReplaceAllString(text, "://") }

// withoutCredentials takes the registries' credentials out of an environment.
func withoutCredentials(env []string) (rest []string) {
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		switch {
		case !managerVariable.MatchString(name):
			rest = append(rest, pair)
		case !credentialName.MatchString(name) || name == "PIP_CERT": // that one is an authority's
			rest = append(rest, withoutUserInfo(pair))
		}
	}
	return rest
}

// npmrcWithoutCredentials is withoutCredentials for npm's settings. Comments go too, since old tokens linger in them.
func npmrcWithoutCredentials(npmrc string) string {
	lines := slices.DeleteFunc(strings.Split(npmrc, "\n"), func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		return strings.IndexAny(name, "#;") == 0 || credentialName.MatchString(name)
	})
	return withoutUserInfo(strings.Join(lines, "\n"))
}

// netrcFor keeps the entries of a .netrc whose hosts the settings name. The others are the operator's own.
func netrcFor(netrc, settings string) (kept string) {
	for entry := range strings.SplitSeq(netrcEntry.ReplaceAllString(netrc, "\x00$2 "), "\x00") {
		fields := strings.Fields(entry)
		if len(fields) < 2 || fields[0] != "machine" {
			continue
		}
		if regexp.MustCompile(`[/@]` + regexp.QuoteMeta(strings.ToValidUTF8(fields[1], "")) + `([:/"'\s]|$)`).MatchString(settings) {
			kept += entry + "\n"
		}
	}
	return kept
}
