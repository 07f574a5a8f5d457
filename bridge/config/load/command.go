package load

import (
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"

	"github.com/spf13/pflag"
)

const maxDerivedName = 40

var (
	// launcher matches programs and subcommands that only run what follows them.
	launcher = regexp.MustCompile(`^(npx|bunx|pnpx|npm|pnpm|yarn|bun|deno|node|tsx|uvx|uv|pipx|py|python[\d.]*|ruby|java|dotnet|go|` +
		`docker|podman|env|cmd|sh|bash|run|exec|dlx|tool|x)$`)
	// takesValue matches the launchers' options whose value is not the server.
	takesValue = regexp.MustCompile(`^(-[cepvw]|` +
		`--(env|env-file|volume|mount|name|network|from|with|python|directory|project|package|registry))$`)
	fileSuffix = regexp.MustCompile(`\.(exe|cmd|bat|[cm]?[jt]s|py|rb|sh|jar|dll|go)$`)
	nameStart  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*`)
)

func (l *loader) addDemo(fs *pflag.FlagSet) error {
	var demo bool
	if fs.Changed("demo") {
		demo, _ = fs.GetBool("demo")
	} else if text := os.Getenv(envPrefix + "DEMO"); text != "" {
		if err := setBool(reflect.ValueOf(&demo).Elem(), text); err != nil {
			return fmt.Errorf("%sDEMO: %q %w", envPrefix, text, err)
		}
	}
	if !demo {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("--demo cannot find the bridge's own program: %w", err)
	}
	s := l.newEntry("demo").Server
	s.Type = "stdio"
	s.Command, s.Args = self, []string{"demo-server"}
	s.Confined = false // it is the bridge's own code, and opens no file
	s.Inherited = l.inherited(false)
	return l.add(s, "--demo")
}

func (l *loader) addCommand(command []string) error {
	if len(command) == 0 {
		return nil
	}
	if command[0] == "" {
		return errors.New("the command after -- is empty")
	}
	s := l.newEntry("")
	s.Type = "stdio"
	s.Command, s.Args = command[0], slices.Clone(command[1:])
	s.Inherited = l.inherited(true)
	findSecrets(&s.Server, nil)
	base := commandName(append([]string{s.Command}, s.MaskedArgs()...))
	s.Name = base
	for n := 2; l.definedIn[s.Name] != ""; n++ {
		s.Name = base + "-" + strconv.Itoa(n)
	}
	s.confine("")
	return l.add(s.Server, "the command after --")
}

// commandName picks the word that names the server, such as the package that npx runs. Callers see it.
func commandName(command []string) string {
	for i, word := range command {
		option := strings.HasPrefix(word, "-") || word == "/c" || i > 0 && takesValue.MatchString(command[i-1])
		assignment := strings.Contains(word, "=") && !strings.Contains(word, "==")
		if option || assignment || strings.Contains(word, config.Mask) {
			continue
		}
		word = strings.ReplaceAll(word, `\`, "/")
		name := fileSuffix.ReplaceAllString(nameStart.FindString(path.Base(word)), "")
		for slices.Contains([]string{"index", "main", "dist", "build", "src"}, name) {
			word = path.Dir(word)
			name = nameStart.FindString(path.Base(word))
		}
		if name == "" {
			break
		}
		if !launcher.MatchString(name) {
			return name[:min(len(name), maxDerivedName)]
		}
	}
	return "server"
}
