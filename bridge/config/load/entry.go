package load

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/config/importers"
)

const maxReplicas = 256

// entry is a server as a file writes it: the keys of Server, and those that need more work.
type entry struct {
	config.Server
	Enabled      bool                         `key:"enabled" default:"true"`
	InheritEnv   bool                         `key:"inheritEnv"`
	RawEnv       *document.Node               `key:"env"`
	EnvFile      string                       `key:"envFile" is:"path"`
	PassEnv      []string                     `key:"env_vars"`
	RawRoots     *document.Node               `key:"roots"`
	RawOverrides *document.Node               `key:"overrides"`
	Described    map[string]config.UserSecret `key:"secrets"`
}

func (l *loader) newEntry(name string) *entry {
	e := &entry{Server: config.Server{Name: name, ManyUsers: l.Auth.HasIdentities(), CallTimeout: l.CallTimeout, Start: l.Start}}
	e.Scope, e.Confined = cmp.Or(l.Scope, l.defaultScope()), e.ManyUsers
	setDefaults(reflect.ValueOf(e).Elem())
	return e
}

// defaultScope keeps callers who have identities of their own apart.
func (l *loader) defaultScope() config.Scope {
	if l.Auth.HasIdentities() {
		return config.ScopeUser
	}
	return config.ScopeShared
}

func (l *loader) addEntry(f *file, n *document.Node, path string) error {
	d := &decoder{expander: expander{file: f}, tolerant: true, expanded: map[string][]string{}}
	if strings.TrimSpace(n.Key) == "" || strings.ContainsFunc(n.Key, unicode.IsControl) {
		return d.errorf(n, fmt.Sprintf("%q", path), "a server's name must not be empty or hold control characters")
	}
	if f.foreign && !isServer(n) {
		l.notef("%s: server %q is skipped: it has no command or url", f.name, n.Key)
		return nil
	}
	e := l.newEntry(n.Key)
	n = n.Clone()
	if f.foreign {
		e.Error = importers.Translate(importers.File{Path: f.path, Root: f.root}, n, isServerKey)
	}
	e.Prefix = n.Key + "__"
	n, err := e.takeSandboxSwitch(d, n, path)
	if err != nil {
		return err
	}
	importers.LeaveOwnVariables(n)
	if err := d.decode(n, path, field{}, reflect.ValueOf(e).Elem()); err != nil {
		return err
	}
	e.Disabled = e.Disabled || !e.Enabled
	if safe := config.SafeName(e.Prefix); n.Get("prefix") == nil && safe != e.Prefix {
		e.SafePrefix = safe
	}
	if err := e.readRoots(d, document.Join(path, "roots")); err != nil {
		return err
	}
	if err := l.readEnv(e, d, document.Join(path, "env")); err != nil {
		return err
	}
	if err := e.readOverrides(d, document.Join(path, "overrides")); err != nil {
		return err
	}
	e.ExpandedSecrets, e.Placeholders = d.expanded, config.Distinct(d.placeholders)
	switch {
	case n.Get("scope") != nil:
	case e.PerUser():
		e.Scope = config.ScopeUser
	case n.Get("replicas") != nil && l.Scope == "":
		e.Scope = config.ScopeShared
	}
	findSecrets(&e.Server, d.secrets)
	if len(d.unset) > 0 {
		e.fail(strings.Join(config.Distinct(d.unset), "; "))
	}
	if err := e.readUserSecrets(n.Get("secrets").Members()); err != nil && e.Error == "" {
		return d.errorf(n, path, "%w", err)
	}
	writtenCwd := e.Cwd
	if err := errors.Join(e.locate(n, f), e.checkSharing(), config.CheckGlobs(e.Allow), config.CheckGlobs(e.Deny)); err != nil {
		return d.errorf(n, path, "%w", err)
	}
	e.confine(writtenCwd)
	keepWorkDirOffPythonsPath(&e.Server)
	return l.add(e.Server, f.name)
}

func isServerKey(key string) bool {
	return slices.ContainsFunc(fieldsOf(reflect.TypeFor[entry]()), func(f field) bool { return slices.Contains(f.keys, key) })
}

// fail stops this one server. The first reason stands.
func (e *entry) fail(reason string) { e.Error = cmp.Or(e.Error, reason) }

// locate settles how the server is reached.
func (e *entry) locate(n *document.Node, f *file) (err error) {
	switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(e.Type)) {
	case "":
		e.Type = "stdio"
		if n.Get("command") == nil && n.Get("wasm") == nil || e.URL != "" {
			e.Type = "http"
		}
	case "stdio", "local":
		e.Type = "stdio"
	case "http", "streamablehttp", "remote":
		e.Type = "http"
	case "sse":
		e.Type = "sse"
	default:
		err = fmt.Errorf("type %q is not one of stdio, http, sse", e.Type)
	}
	switch {
	case err != nil, e.Error != "":
	case e.Command == "" && e.URL == "" && e.Wasm == "":
		err = errors.New("needs a command or a url, or a module in wasm")
	case e.Wasm != "" && e.Command+e.URL != "":
		err = errors.New("has wasm as well as a command or a url: keep one")
	case e.Command != "" && e.URL != "":
		err = errors.New("has both a command and a url: keep one")
	case (e.Type == "stdio") != (e.URL == ""):
		err = fmt.Errorf("type %s does not fit: stdio goes with a command, http and sse with a url", e.Type)
	case e.Proxy != "" && (e.URL == "" || !isProxyURL(e.Proxy)):
		err = errors.New("proxy is only for a server at a url, and must be an http://, https:// or socks5:// URL")
	case e.OAuth != nil && e.URL == "":
		err = errors.New("oauth is only for a server at a url")
	case e.SignsInItself() && (e.OAuth.ClientID == "" || e.OAuth.ClientSecret == ""):
		err = errors.New("oauth.grant: client_credentials needs clientId and clientSecret")
	case checkOAuth(e.OAuth) != nil:
		err = checkOAuth(e.OAuth)
	case e.URL != "":
		if !isWebURL(e.URL) {
			err = errors.New("url is not a valid http:// or https:// URL")
		}
	case strings.ContainsRune(config.WithoutFolders.Replace(e.Command+e.Cwd+strings.Join(e.Args, "")), 0):
		err = errors.New("command, args and cwd cannot hold a NUL character")
	}
	if e.Sandbox == nil && n.Get("sandbox") != nil && !f.foreign {
		e.Sandbox = &config.Sandbox{} // taking away the last grant must not take away the sandbox
	}
	if e.Sandbox != nil && e.Sandbox.ReadWorkspace {
		e.Sandbox.Workspace = f.workspace
	}
	if err == nil && e.Error == "" {
		err = e.checkConfinement()
	}
	if err == nil && e.Command != "" {
		e.Cwd = cmp.Or(e.Cwd, f.workspace)
		if filepath.Base(e.Command) != e.Command {
			e.Command, err = absolute(e.Cwd, e.Command)
		}
	}
	if err != nil && f.foreign {
		// The file's own program may accept what the bridge cannot run.
		e.fail(err.Error())
		return nil
	}
	return err
}

func (e *entry) checkSharing() error {
	switch {
	case e.ClientRoots && e.Scope != config.ScopeSession:
		return errors.New("roots: client needs scope: session, or one client's roots would hold for others")
	case e.PerUser() && e.Scope != config.ScopeUser:
		return fmt.Errorf("${%s} needs scope: user", e.Placeholders[slices.IndexFunc(e.Placeholders, config.IsPerUser)])
	case e.Replicas > 1 && e.Scope != config.ScopeShared:
		return fmt.Errorf("replicas needs scope: shared; under scope: %s, each caller has one process", e.Scope)
	case e.Replicas > maxReplicas:
		return fmt.Errorf("replicas is above the limit of %d", maxReplicas)
	}
	return nil
}

func (e *entry) readRoots(d *decoder, path string) error {
	n := e.RawRoots
	switch {
	case n == nil:
		return nil
	case n.Kind == document.Scalar && n.Text == "client":
		e.ClientRoots = true
		return nil
	case n.Kind == document.Scalar:
		return d.errorf(n, path, "needs a list of paths or file: URIs, or the word client")
	}
	err := d.decode(n, path, field{StructField: reflect.StructField{Tag: `is:"folder"`}}, reflect.ValueOf(&e.Roots).Elem())
	if err != nil || len(d.unset) > 0 {
		return err
	}
	for i, root := range e.Roots {
		var err error
		e.Roots[i], err = rootURI(d.file.workspace, root)
		if err != nil {
			return d.errorf(n, document.Index(path, i), "%w", err)
		}
	}
	return nil
}

func rootURI(dir, root string) (string, error) {
	if u, err := url.Parse(root); err == nil && u.Scheme == "file" && strings.HasPrefix(u.Path, "/") {
		u.OmitHost = false
		return u.String(), nil
	}
	if root == "" || strings.HasPrefix(root, "file:") || strings.Contains(root, "://") {
		return "", errors.New("is neither a path nor a URI like file:///srv/docs")
	}
	path, err := absolute(dir, root)
	if strings.ContainsRune(path, 0) {
		return path, err // With makes it a URI
	}
	return config.FileURI(path), err
}
