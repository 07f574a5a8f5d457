package config

import (
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// LauncherVariable matches what npx, uvx, docker and the like need in order to run, and a server in order to open a window.
var LauncherVariable = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
	`PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|TMPDIR|TMP|TEMP|XDG_\w+`,
	`DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|DESKTOP_SESSION|BROWSER|PULSE_SERVER|WSL_DISTRO_NAME|WSL_INTEROP`,
	`(HTTP|HTTPS|ALL|NO)_PROXY|NODE_USE_ENV_PROXY`,
	`SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|(REQUESTS|CURL)_CA_BUNDLE`,
	`NPM_CONFIG_.+|PIP_\w+|PIPX_\w+|UV_\w+`,
	`NVM_DIR|VOLTA_HOME|PNPM_HOME|PYENV_ROOT|ASDF_(DATA_)?DIR|VIRTUAL_ENV|JAVA_HOME|DOTNET_ROOT|DOCKER_(HOST|CONTEXT|CONFIG)`,
	`SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|APPDATA|LOCALAPPDATA`,
	`PROGRAMDATA|PROGRAMFILES|PROGRAMFILES\(X86\)|PROCESSOR_ARCHITECTURE`,
}, "|") + `)$`)

// InheritedOptions are the inherited variables that launchers do not need, and that may therefore be meant for the server.
func (s *Server) InheritedOptions() []string {
	return slices.DeleteFunc(append([]string{}, s.Inherited...), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return LauncherVariable.MatchString(name)
	})
}

// Environ gives the process's whole environment, sorted and never nil: Inherited, overridden by Env.
func (s *Server) Environ() []string {
	pairs := map[string]string{}
	set := func(name, value string) {
		key := name
		if runtime.GOOS == "windows" {
			key = strings.ToUpper(name)
		}
		pairs[key] = name + "=" + value
	}
	for _, pair := range s.Inherited {
		name, value, _ := strings.Cut(pair, "=")
		set(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		set(name, s.Env[name])
	}
	// os/exec reads nil as "inherit everything".
	return append([]string{}, slices.Sorted(maps.Values(pairs))...)
}
