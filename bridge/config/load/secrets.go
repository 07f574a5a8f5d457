package load

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

var pathForm = regexp.MustCompile(`^(~?/|\.\.?[/\\]|[A-Za-z]:[/\\])[^+=?]*$|^[\w./\\-]+\.[a-z][a-z0-9]{0,5}$`)

var placeVariable = regexp.MustCompile(`(?i)(file|path|dir|directory|folder|home|root|application_credentials)$`)

var secretVariable = regexp.MustCompile(`(?i)key|token|secret|passw|passphrase|credential|(^|_)(pass|pat|auth)($|_)|_pwd$`)

var versionForm = regexp.MustCompile(`^v?\d+(\.\d+)+([-+][\w.]{1,20})?$|^\d{4}-\d\d-\d\d(-[a-z]+)?$`)

// findSecrets fills Secrets. expanded are the secret values that variables brought in.
func findSecrets(s *config.Server, expanded []string) {
	found := slices.Concat(expanded, secretsIn(s.URL), secretsIn(s.Proxy), secretsIn(s.Command))
	for i, arg := range s.Args {
		found = append(found, secretsIn(arg)...)
		if s.FollowsSecretOption(i) {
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
	s.Secrets = config.Distinct(found)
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
	for _, form := range config.SecretForms {
		for _, m := range form.FindAllStringSubmatch(text, -1) {
			decoded, _ := url.PathUnescape(m[1])
			found = append(found, m[1], decoded)
		}
	}
	return found
}
