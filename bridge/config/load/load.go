// Package load turns flags, the environment and files into checked settings.
package load

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"

	"github.com/spf13/pflag"
)

// loader holds what one Load has found so far.
type loader struct {
	*config.Settings
	// credentials are the bridge's own secrets, which no child inherits.
	credentials []string
	// definedIn gives the source of each server name.
	definedIn map[string]string
}

// Settings reads the flags of AddFlags, the environment and the --config files. command is what followed "--".
// It changes nothing, so a reload calls it again.
func Settings(fs *pflag.FlagSet, command []string) (*config.Settings, error) {
	return loadFor(fs, command, false)
}

// ToServe is Settings for the command that runs a bridge, and does not only work on one's state.
func ToServe(fs *pflag.FlagSet, command []string) (*config.Settings, error) {
	return loadFor(fs, command, true)
}

func loadFor(fs *pflag.FlagSet, command []string, toServe bool) (*config.Settings, error) {
	l := &loader{Settings: &config.Settings{}, definedIn: map[string]string{}}
	files, err := l.readFiles(fs)
	if err != nil {
		return nil, err
	}
	l.credentials, err = readLayers(l.Settings, fs, files)
	if err != nil {
		return nil, err
	}
	if (l.TLS.Cert == "") != (l.TLS.Key == "") {
		return nil, errors.New("HTTPS needs both --tls-cert and --tls-key (tls.cert and tls.key), but only one is set")
	}
	for _, f := range files {
		if err := l.addServersOf(f); err != nil {
			return nil, err
		}
	}
	if err := l.addDemo(fs); err != nil {
		return nil, err
	}
	if err := l.addCommand(command); err != nil {
		return nil, err
	}
	separateSafePrefixes(l.Servers)
	if l.StateDir == "" {
		l.placeStateDir(files, command, toServe)
	}
	if err := l.placeUsersDir(); err != nil {
		return nil, err
	}
	for _, f := range files {
		l.Files = append(l.Files, f.included...)
	}
	if l.Pins != "" {
		l.Files = append(l.Files, l.Pins)
	}
	noteWithheld(l.Settings)
	if err := errors.Join(checkAuth(l.Auth), checkGates(l.Settings), checkTenancy(l.Settings), checkRegistry(l.Registry),
		checkOptionalURL("redis.advertise", l.Redis.Advertise), config.CheckGlobs(l.ToolSearch.AlwaysVisible)); err != nil {
		return nil, err
	}
	return l.Settings, nil
}

func (l *loader) readFiles(fs *pflag.FlagSet) ([]*file, error) {
	names := filepath.SplitList(os.Getenv(envPrefix + "CONFIG"))
	if fs.Changed("config") {
		names, _ = fs.GetStringArray("config") // AddFlags has declared it so
		if len(names) == 0 {
			names = []string{""} // pflag reads a lone empty value as no value.
		}
	}
	var files []*file
	for _, name := range names {
		if name == "" {
			return nil, errors.New("--config (or BRIDGE_CONFIG) has an empty file name")
		}
		path, err := absolute("", name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if slices.Contains(l.Files, path) {
			continue
		}
		f, err := readFile(name, path)
		if err != nil {
			return nil, err
		}
		if f.root.Kind == document.Null || len(f.root.Children) == 0 && strings.EqualFold(filepath.Ext(path), ".toml") {
			l.EmptyFiles = append(l.EmptyFiles, path)
		}
		l.Files = append(l.Files, path)
		files = append(files, f)
	}
	return files, nil
}

func (l *loader) add(s config.Server, source string) error {
	if earlier, taken := l.definedIn[s.Name]; taken {
		return fmt.Errorf("server %q is defined twice, by %s and by %s: rename or remove one", s.Name, earlier, source)
	}
	if s.Name == config.BuiltinServer && l.Tenancy.Enabled || s.Name == config.RegistryServer && l.Registry.URL != "" {
		return fmt.Errorf("the name %q is taken by the bridge's own tools: rename that server", s.Name)
	}
	l.definedIn[s.Name] = source
	l.Servers = append(l.Servers, s)
	return nil
}

func (l *loader) notef(format string, args ...any) {
	l.Notes = append(l.Notes, fmt.Sprintf(format, args...))
}
