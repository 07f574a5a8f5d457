package load

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"

	"github.com/spf13/pflag"
)

const (
	envPrefix    = "BRIDGE_"
	stateDirHelp = "`folder` for keys, background calls and OAuth state (default: one for this settings file under the user's state folder)"
	scopeHelp    = "`scope` of a server's process: shared, user or session (default: user with keys, JWTs or OAuth, otherwise shared)"
	redisHelp    = "`URL` of the Redis or Valkey through which several bridges act as one (BRIDGE_REDIS keeps it out of the process list)"
)

// flagTable gives a setting a flag. A word in backquotes names the flag's value in the help.
var flagTable = map[string]struct{ name, help string }{
	"host":            {"host", "`address` to listen on"},
	"port":            {"port", "`port` to listen on; 0 picks a free one"},
	"auth.token":      {"auth-token", "`token` that callers must send (BRIDGE_AUTH_TOKEN keeps it out of the process list)"},
	"auth.adminToken": {"admin-token", "`token` for admins"},
	"auth.none":       {"no-auth", "serve without a credential even beyond loopback"},
	"corsOrigins":     {"cors-origins", "`origins` whose pages may call; repeat it or use commas (default: loopback origins)"},
	"publicUrl":       {"public-url", "`URL` at which callers reach the bridge; may carry a path prefix"},
	"allowedHosts":    {"allowed-hosts", "Host `names` to accept besides loopback and the public URL's"},
	"watch":           {"watch", "reload when a settings file changes"},
	"tls.cert":        {"tls-cert", "certificate `file` for HTTPS"},
	"tls.key":         {"tls-key", "private key `file` for HTTPS"},
	"scope":           {"scope", scopeHelp},
	"start":           {"start", "`when` servers start: eager, or on-demand at their first call"},
	"callTimeout":     {"call-timeout", "`duration` that a call may go without progress"},
	"maxBody":         {"max-body", "largest `size` of a request body"},
	"maxResult":       {"max-result", "largest `size` of a server's result"},
	"processMemory":   {"process-memory", "`size` that all servers' processes may use (default: half of the memory)"},
	"maxInflight":     {"max-inflight", "`number` of calls in flight above which new ones get 503"},
	"profile":         {"profile", "`name` of the active profile"},
	"stateDir":        {"state-dir", stateDirHelp},
	"audit.path":      {"audit", "`file` for the audit ledger"},
	"admin.listen":    {"admin-listen", "`address` of the read-only admin listener, such as 127.0.0.1:7558"},
	"redis.url":       {"redis", redisHelp},
	"log.level":       {"log-level", "least `level` to log: debug, info, warn or error"},
	"log.format":      {"log-format", "log `format`: text or json"},
}

func allSettings() []setting { return settingsOf(reflect.TypeFor[config.Settings](), "", nil) }

// AddFlags declares the flags that Load reads.
func AddFlags(fs *pflag.FlagSet) {
	fs.StringArray("config", nil, "settings `file` (YAML), or another program's server list (JSON, TOML); repeat it for several")
	fs.Bool("demo", false, "add the built-in demo server")
	for _, s := range allSettings() {
		flag, ok := flagTable[s.path]
		switch {
		case !ok:
		case s.Type.Kind() == reflect.Bool:
			fs.Bool(flag.name, s.Tag.Get("default") == "true", flag.help)
		case s.Type.Kind() == reflect.Slice:
			fs.StringArray(flag.name, nil, flag.help)
		case s.Type.Kind() == reflect.Int:
			number, _ := strconv.Atoi(s.Tag.Get("default"))
			fs.Int(flag.name, number, flag.help)
		default:
			fs.String(flag.name, s.Tag.Get("default"), flag.help)
		}
	}
}

// setting is a field at the end of a chain of plain structs.
type setting struct {
	field
	path  string
	index []int
}

func isSection(t reflect.Type) bool { return t.Kind() == reflect.Struct && !isSingle(t) }

func settingsOf(t reflect.Type, path string, index []int) []setting {
	var all []setting
	for _, f := range fieldsOf(t) {
		s := setting{f, document.Join(path, f.keys[0]), slices.Concat(index, f.Index)}
		if isSection(f.Type) {
			all = append(all, settingsOf(f.Type, s.path, s.index)...)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// flat reports whether a flag or variable can spell the setting.
func (f field) flat() bool {
	return isSingle(f.Type) || f.Type.Kind() == reflect.Slice && isSingle(f.Type.Elem())
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// variables are the setting's names in the environment: after its flag, then after its key.
func (s setting) variables() []string {
	names := []string{wordStart.ReplaceAllString(s.path, "${1}_$2")}
	if flag, ok := flagTable[s.path]; ok {
		names = []string{flag.name, names[0]}
	}
	for i, name := range names {
		names[i] = envPrefix + notInName.ReplaceAllString(strings.ToUpper(name), "_")
	}
	return slices.Compact(names)
}
