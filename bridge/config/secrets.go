package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// Mask is shown in place of a secret.
	Mask = "***"
	// secretName is the end of an option's, parameter's or header's name that announces a secret.
	secretName = `(?:key|token|secret|password|passwd|passphrase|credentials?|authorization|cookie|signature|` +
		`(?:\b|_)(?:pass|pwd|pat|auth|sig))`
)

var (
	secretOption = regexp.MustCompile(`(?i)^--?[\w.-]*` + secretName + `$`)
	// SecretForms find a secret within a text, as their first group.
	SecretForms = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:([^\s/]+)@`),
		regexp.MustCompile(`://[^/\s:@]*:([^\s@/]*[^\s@/\d][^\s@/]*/[^\s@]*)@`),
		regexp.MustCompile(`https?://([^/\s:@]+)@`),
		regexp.MustCompile(`(?is)^[\w.-]*` + secretName + `=(.+)`),
		regexp.MustCompile(`(?i)` + secretName + `=("[^"]+"|'[^']+'|[^&;\s]+)`),
		regexp.MustCompile(`(?i)` + secretName + `"\s*:\s*"((?:[^"\\]|\\.)+)`),
		regexp.MustCompile(`(?i)^(?:--[\w-]+=)?[\w-]*` + secretName + `:\s*([^/\s].*)`),
		regexp.MustCompile(`(?i)\s--[\w-]*` + secretName + `\s+([^-\s]\S*)`),
		regexp.MustCompile(`(?i)\bbearer\s+([^\s"']+)`),
	}
)

// Distinct drops empty and repeated texts and puts the longest first, so that none is replaced inside another.
func Distinct(texts []string) []string {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

// FollowsSecretOption reports whether an argument is the value of an option such as --token.
func (s *Server) FollowsSecretOption(i int) bool {
	return i > 0 && secretOption.MatchString(s.Args[i-1]) && !strings.HasPrefix(s.Args[i-1], "--no-") && !strings.HasPrefix(s.Args[i], "--")
}

// MaskedArgs are Args as they may be shown.
func (s *Server) MaskedArgs() []string {
	args := make([]string, len(s.Args))
	for i, arg := range s.Args {
		args[i] = Mask
		if !s.FollowsSecretOption(i) {
			args[i] = HideSecrets(arg, s.ExpandedSecrets[arg])
		}
	}
	return args
}

// Mask hides the server's secrets in a path, or in a message that may name one. It hides every expanded secret, since a
// resolved path is no longer the text that was expanded.
func (s *Server) Mask(text string) string {
	return HideSecrets(text, slices.Concat(slices.Collect(maps.Values(s.ExpandedSecrets))...))
}

// HideSecrets masks the given secrets, and whatever has the form of one, where it stands in text.
func HideSecrets(text string, secrets []string) string {
	hidden := make([]bool, len(text))
	cover := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	for _, form := range SecretForms {
		for _, m := range form.FindAllStringSubmatchIndex(text, -1) {
			cover(m[2], m[3])
		}
	}
	for _, secret := range Distinct(secrets) {
		for i := range len(text) {
			if strings.HasPrefix(text[i:], secret) {
				cover(i, i+len(secret))
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			shown.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString(Mask)
		}
	}
	return shown.String()
}
