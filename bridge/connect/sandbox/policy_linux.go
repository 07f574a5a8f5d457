package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpbridge/bridge/config"
)

// systemPaths may be read by every server. Of /etc they name only what holds no secret.
const systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store
	/etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-x86_64.path /etc/ld-musl-aarch64.path
	/etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/protocols
	/etc/passwd /etc/group /etc/localtime /etc/timezone /etc/os-release /etc/mime.types /etc/fonts
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf
	/dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version
	/sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage`

// policy is all that a server may reach. Its paths are absolute and hold no links.
type policy struct {
	Read, Write []string
	// WriteNoLinks are folders that came with a named file. A link in that file's place would pass for the operator's.
	WriteNoLinks []string
	// List are folders whose names may be read, and nothing else.
	List []string
	// FilesOnly leaves the network and the system calls alone.
	FilesOnly bool
	Connect   []uint16
	// Network is set for a server that has one of its own. Connect then has no meaning.
	Network *network
	// Offline refuses every Internet socket, and NoUnixSockets those that could reach a resolver or a daemon by its path.
	Offline, NoUnixSockets bool
}

func granted(grants *config.Sandbox, hidden Private) (p policy, err error) {
	for _, destination := range grants.Connect {
		p.Connect = append(p.Connect, destination.Port)
	}
	p.Write, err = resolveGrants(grants.Write, true, hidden)
	if err != nil {
		return p, fmt.Errorf("sandbox.write: %w", err)
	}
	p.Read, err = resolveGrants(grants.Read, false, hidden)
	if err != nil {
		return p, fmt.Errorf("sandbox.read: %w", err)
	}
	for _, grant := range slices.Concat(grants.Read, grants.Write) {
		if _, links := follow(absolute(grant)); anyHeld(p.Write, links...) {
			return p, fmt.Errorf("sandbox: %s goes through a link that the server may rewrite; grant the path that it leads to", grant)
		}
	}
	return p, nil
}

// plan adds to the grants what every server gets.
func plan(cmd *exec.Cmd, server *config.Server, hidden Private) (policy, error) {
	p, err := granted(server.Sandbox, hidden)
	if err != nil {
		return p, err
	}
	found := installation{env: cmd.Env, dir: cmd.Dir, writable: p.Write}
	found.addCommand(cmd.Path, cmd.Args[1:])
	found.add(strings.Fields(systemPaths)...)
	found.add(certificateFiles(server.Environ())...)
	if workspace := server.Sandbox.Workspace; workspace != "" {
		found.add(workspace)
	}
	for _, path := range found.paths {
		p.Read = append(p.Read, without(path, hidden, false)...)
	}
	slices.Sort(p.Read)
	p.Read = slices.Compact(p.Read)
	return p, nil
}

func resolveGrants(grants []string, write bool, hidden Private) (paths []string, err error) {
	for _, grant := range grants {
		if _, err := os.Stat(grant); err != nil {
			return nil, fmt.Errorf("cannot grant %s: %w; create it or correct the path", grant, errors.Unwrap(err))
		}
		if err := hidden.Refuse(grant, write); err != nil {
			return nil, err
		}
		path, _ := follow(absolute(grant))
		paths = append(paths, path)
	}
	return paths, nil
}

// certificateFiles are the authorities that the environment tells the server to trust.
func certificateFiles(env []string) (paths []string) {
	for _, pair := range env {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
			if strings.HasPrefix(value, "/") && !isFolder(value) {
				paths = append(paths, value)
			}
		}
	}
	return paths
}

// without gives paths that together cover a resolved path, except for what is private in it.
// Landlock cannot deny, so a folder that holds something private is replaced by its other entries.
func without(path string, hidden Private, write bool) (paths []string) {
	grant := locate(path)
	hidden.paths = slices.DeleteFunc(slices.Clone(hidden.paths), func(p private) bool { return !p.reachedBy(grant, write) })
	if len(hidden.paths) == 0 {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		// A link is judged by where it leads.
		isPrivate := slices.ContainsFunc(hidden.paths, func(p private) bool { return p.covers(child) })
		if entry.Type()&os.ModeSymlink == 0 && !isPrivate {
			paths = append(paths, without(child, hidden, write)...)
		}
	}
	return paths
}

// covers takes in rotated ledgers and backups, which start like p. A folder does not hide a longer word, as state would statements.
func (p private) covers(path string) bool {
	rest, startsAlike := strings.CutPrefix(path, p.path)
	next, _ := utf8.DecodeRuneInString(rest)
	isOtherWord := unicode.IsLetter(next) && p.info != nil && p.info.IsDir()
	return startsAlike && !isOtherWord
}
