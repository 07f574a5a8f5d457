package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mcpbridge/bridge/wire/rawjson"
)

// The names of the placeholders that have no kind before them.
const (
	PrincipalPlaceholder = "principal"
	UserDirPlaceholder   = "userDir"
	ServerDirPlaceholder = "serverDir"
)

// WithoutFolders takes the folders' placeholders out of a text.
var WithoutFolders = strings.NewReplacer(Placeholder(UserDirPlaceholder), "", Placeholder(ServerDirPlaceholder), "")

// IsPerUser is false for ${serverDir}, which a shared server has too.
func IsPerUser(placeholder string) bool { return placeholder != ServerDirPlaceholder }

// Placeholder is how a variable that depends on the caller, such as principal or header:X-Team, stands in a server's texts.
// No value can hold its NUL characters.
func Placeholder(name string) string { return "\x00" + name + "\x00" }

// isCredential reports whether a placeholder's value comes with the caller's request, and so may be a secret.
func isCredential(placeholder string) bool {
	return strings.Contains(placeholder, ":") && !IsUserSecret(placeholder)
}

// User is a caller, as far as placeholders depend on it.
type User struct {
	Principal string
	Header    http.Header
	// Claims is a JSON object, or nil.
	Claims []byte
	// Owner is whose folder ${userDir} is.
	Owner string
}

// Values are one user's values, by the names of the placeholders.
type Values map[string]string

// PerUser reports whether the server's launch depends on the caller.
func (s *Server) PerUser() bool { return slices.ContainsFunc(s.Placeholders, IsPerUser) }

// NeedsOwner reports whether a process cannot start until it is known whose it is.
func (s *Server) NeedsOwner() bool { return len(s.LaunchPlaceholders()) > 0 }

// LaunchPlaceholders adds the folders that a confined server has without naming them.
func (s *Server) LaunchPlaceholders() []string {
	switch {
	case !s.Confined:
		return s.Placeholders
	case s.Scope == ScopeShared:
		return slices.Concat(s.Placeholders, []string{ServerDirPlaceholder})
	}
	return slices.Concat(s.Placeholders, []string{ServerDirPlaceholder, UserDirPlaceholder})
}

// TakesCredentials reports whether the server is launched with something that the caller brings, on which its lists may depend.
func (s *Server) TakesCredentials() bool { return slices.ContainsFunc(s.Placeholders, isCredential) }

// ValuesFor gives the values of the server's placeholders. One that is missing is an error.
func (s *Server) ValuesFor(user User) (Values, error) { return user.values(s, s.LaunchPlaceholders()) }

func (u User) values(server *Server, placeholders []string) (Values, error) {
	values := make(Values, len(placeholders))
	for _, placeholder := range placeholders {
		kind, name, _ := strings.Cut(placeholder, ":")
		var value, source string
		switch kind {
		case "secret": // the user's account has it
			continue
		case PrincipalPlaceholder:
			value = u.Principal
		case UserDirPlaceholder:
			value = UserDir(server.UsersDir, u.Owner)
		case ServerDirPlaceholder:
			value = server.dirOf(u.Owner)
		case "header":
			value, source = u.Header.Get(name), "the request header "+name
		default:
			value = claimText(rawjson.Get(u.Claims, name))
			source = "the claim " + name + " in the caller's token, as one line of text or a number"
		}
		if value == "" {
			return nil, fmt.Errorf("server %q needs %s", server.Name, cmp.Or(source, "${"+placeholder+"}"))
		}
		values[placeholder] = value
	}
	return values, nil
}

// claimText is empty for a claim that could not stand in a variable or a header.
func claimText(claim []byte) string {
	switch {
	case rawjson.Absent(claim), rawjson.IsObject(claim), rawjson.IsArray(claim),
		strings.ContainsFunc(rawjson.String(claim), unicode.IsControl):
		return ""
	case rawjson.IsString(claim):
		return rawjson.String(claim)
	}
	return string(claim)
}

// With returns the server as it is launched for one user.
func (s *Server) With(values Values) *Server {
	if len(values) == 0 {
		return s
	}
	launched := *s
	var pairs []string
	for placeholder, value := range values {
		pairs = append(pairs, Placeholder(placeholder), value)
		if isCredential(placeholder) {
			launched.Secrets = slices.Concat(launched.Secrets, []string{value}, strings.Fields(value))
		}
	}
	fill := filler{strings.NewReplacer(pairs...)}
	launched.UserDir, launched.ServerDir = values[UserDirPlaceholder], values[ServerDirPlaceholder]
	launched.Command, launched.Cwd, launched.Args = fill.Replace(s.Command), fill.Replace(s.Cwd), fill.list(s.Args)
	launched.Env, launched.Headers, launched.Roots = fill.table(s.Env), fill.table(s.Headers), fill.list(s.Roots)
	for i, root := range launched.Roots {
		if root != s.Roots[i] {
			launched.Roots[i] = FileURI(root)
		}
	}
	if s.Sandbox != nil {
		launched.Sandbox = new(*s.Sandbox)
		launched.Sandbox.Read, launched.Sandbox.Write = fill.list(s.Sandbox.Read), fill.list(s.Sandbox.Write)
	}
	return &launched
}

// AsWritten returns the server with each placeholder as the settings spell it.
func (s *Server) AsWritten() *Server {
	values := Values{}
	for _, placeholder := range s.Placeholders {
		values[placeholder] = "${" + placeholder + "}"
	}
	return s.With(values)
}

// WithoutUserDir returns the server less the paths that exist only once a user has a folder, for checking the others.
func (s *Server) WithoutUserDir() *Server {
	inFolder := func(path string) bool { return WithoutFolders.Replace(path) != path }
	rest := *s
	if inFolder(s.Cwd) {
		rest.Cwd = ""
	}
	if s.Sandbox != nil {
		rest.Sandbox = new(*s.Sandbox)
		rest.Sandbox.Read = slices.DeleteFunc(slices.Clone(s.Sandbox.Read), inFolder)
		rest.Sandbox.Write = slices.DeleteFunc(slices.Clone(s.Sandbox.Write), inFolder)
	}
	return &rest
}

type filler struct{ *strings.Replacer }

func (f filler) list(texts []string) []string {
	filled := slices.Clone(texts)
	for i, text := range texts {
		filled[i] = f.Replace(text)
	}
	return filled
}

func (f filler) table(texts map[string]string) map[string]string {
	filled := maps.Clone(texts)
	for name, text := range texts {
		filled[name] = f.Replace(text)
	}
	return filled
}

// FileURI is that of an absolute path.
func FileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
