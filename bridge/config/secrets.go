package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	mask = "***"
	// secretName is the end of an option's, parameter's or header's name that announces a secret.
	secretName = `(?:key|token|secret|password|passwd|passphrase|credentials?|authorization|cookie|signature|(?:\b|_)(?:pass|pwd|pat|auth|sig))`
)

var (
	secretVariable = regexp.MustCompile(`(?i)key|token|secret|passw|passphrase|credential|(^|_)(pass|pat|auth)($|_)|_pwd$`)
	secretOption   = regexp.MustCompile(`(?i)^--?[\w.-]*` + secretName + `$`)
	// In each of secretForms, the first group is the secret.
	secretForms = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:([^\s/]+)@`),
		regexp.MustCompile(`://[^/\s:@]*:([^\s@/]*[^\s@/\d][^\s@]*)@`),
		regexp.MustCompile(`https?://([^/\s:@]+)@`),
		regexp.MustCompile(`(?is)^[\w.-]*` + secretName + `=(.+)`),
		regexp.MustCompile(`(?i)` + secretName + `=("[^"]+"|'[^']+'|[^&;\s]+)`),
		regexp.MustCompile(`(?i)` + secretName + `"\s*:\s*"((?:[^"\\]|\\.)+)`),
		regexp.MustCompile(`(?i)^(?:--[\w-]+=)?[\w-]*` + secretName + `:\s*([^/\s].*)`),
		regexp.MustCompile(`(?i)\s--[\w-]*` + secretName + `\s+([^-\s]\S*)`),
		regexp.MustCompile(`(?i)\bbearer\s+([^\s"']+)`),
	}
)

// findSecrets fills Secrets. expanded are the secret values that variables brought in.
func (s *Server) findSecrets(expanded []string) {
	found := append(slices.Clone(expanded), secretsIn(s.URL)...)
	for i, arg := range s.Args {
		found = append(found, secretsIn(arg)...)
		if i > 0 && secretOption.MatchString(s.Args[i-1]) && !strings.HasPrefix(s.Args[i-1], "--no-") && !strings.HasPrefix(arg, "--") {
			found = append(found, arg)
		}
	}
	for name, value := range s.Env {
		if secretVariable.MatchString(name) && len(value) >= minEmbedded {
			found = append(found, value)
		}
	}
	s.masked = distinct(found)
	for _, value := range slices.Concat(slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers))) {
		found = append(append(found, value), secretsIn(value)...)
	}
	for _, pair := range s.Inherited {
		if name, value, _ := strings.Cut(pair, "="); secretVariable.MatchString(name) && len(value) >= minEmbedded {
			found = append(found, value)
		}
	}
	s.Secrets = distinct(found)
}

func secretsIn(text string) []string {
	var found []string
	for _, form := range secretForms {
		for _, m := range form.FindAllStringSubmatch(text, -1) {
			decoded, _ := url.PathUnescape(m[1])
			found = append(found, m[1], decoded)
		}
	}
	return found
}

// distinct drops empty and repeated texts and puts the longest first, so that none is replaced inside another.
func distinct(texts []string) []string {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

func hide(text string, secrets []string) string {
	var pairs []string
	for _, secret := range distinct(secrets) {
		pairs = append(pairs, secret, mask)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func maskText(text string) string { return hide(text, secretsIn(text)) }
