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
	secretName = `(?:key|token|secret|password|passwd|passphrase|credentials?|authorization|cookie|signature|` +
		`(?:\b|_)(?:pass|pwd|pat|auth|sig))`
)

var (
	secretVariable = regexp.MustCompile(`(?i)key|token|secret|passw|passphrase|credential|(^|_)(pass|pat|auth)($|_)|_pwd$`)
	secretOption   = regexp.MustCompile(`(?i)^--?[\w.-]*` + secretName + `$`)
	placeVariable  = regexp.MustCompile(`(?i)(file|path|dir|directory|folder|home|root|application_credentials)$`)
	pathForm       = regexp.MustCompile(`^(~?/|\.\.?[/\\]|[A-Za-z]:[/\\])[^+=?]*$|^[\w./\\-]+\.[a-z][a-z0-9]{0,5}$`)
	versionForm    = regexp.MustCompile(`^v?\d+(\.\d+)+([-+][\w.]{1,20})?$|^\d{4}-\d\d-\d\d(-[a-z]+)?$`)
	// In each of secretForms, the first group is the secret.
	secretForms = []*regexp.Regexp{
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

// findSecrets fills Secrets. expanded are the secret values that variables brought in.
func findSecrets(s *Server, expanded []string) {
	found := slices.Concat(expanded, secretsIn(s.URL), secretsIn(s.Proxy), secretsIn(s.Command))
	for i, arg := range s.Args {
		found = append(found, secretsIn(arg)...)
		if s.followsSecretOption(i) {
			found = append(found, arg)
		}
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			found = append(found, secretsIn(value)...)
			if !isPathOrVersion(name, value) {
				found = append(found, value)
			}
		}
	}
	for _, pair := range s.Inherited {
		if name, value, _ := strings.Cut(pair, "="); secretVariable.MatchString(name) && len(value) >= minEmbedded {
			found = append(found, value)
		}
	}
	if s.OAuth != nil {
		found = append(found, s.OAuth.ClientSecret)
	}
	s.Secrets = distinct(found)
}

// isPathOrVersion finds the values that an operator needs to see in a server's errors. Any other may be a secret.
func isPathOrVersion(name, value string) bool {
	if placeVariable.MatchString(name) && !strings.ContainsAny(value, "{\n") && !strings.Contains(value, "://") {
		return pathForm.MatchString(value) || !secretVariable.MatchString(name)
	}
	return !secretVariable.MatchString(name) && (pathForm.MatchString(value) || versionForm.MatchString(value))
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

func (s *Server) followsSecretOption(i int) bool {
	return i > 0 && secretOption.MatchString(s.Args[i-1]) && !strings.HasPrefix(s.Args[i-1], "--no-") && !strings.HasPrefix(s.Args[i], "--")
}

func (s *Server) maskedArgs() []string {
	args := make([]string, len(s.Args))
	for i, arg := range s.Args {
		args[i] = mask
		if !s.followsSecretOption(i) {
			args[i] = hide(arg, s.expanded[arg])
		}
	}
	return args
}

// Mask hides the server's secrets in a path, or in a message that may name one. It hides every expanded secret, since a
// resolved path is no longer the text that was expanded.
func (s *Server) Mask(text string) string {
	return hide(text, slices.Concat(slices.Collect(maps.Values(s.expanded))...))
}

// hide masks the given secrets, and whatever has the form of one, where it stands in text.
func hide(text string, secrets []string) string {
	hidden := make([]bool, len(text))
	cover := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	for _, form := range secretForms {
		for _, m := range form.FindAllStringSubmatchIndex(text, -1) {
			cover(m[2], m[3])
		}
	}
	for _, secret := range distinct(secrets) {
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
			shown.WriteString(mask)
		}
	}
	return shown.String()
}
