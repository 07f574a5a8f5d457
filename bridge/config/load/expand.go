package load

import (
	"errors"
	"fmt"
	"net/textproto"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
)

const maxNesting = 8

var (
	// reference matches the start of ${kind:name} or ${kind:name:-default}. Other text, such as a shell's ${1}, stays as it is.
	reference = regexp.MustCompile(`^\$\{(?:(env):([A-Za-z_][\w()]*)|` +
		`(input|header|claim|secret|config|command|workspaceFolder):([\w.][\w. -]*)|([A-Za-z_]\w*|/))(\}|:-)`)
	fileReference = regexp.MustCompile(`^\$\{file:([^{}-][^{}]*)\}`)
	nestedFile    = regexp.MustCompile(`^\$\{file:([^{}-][^{}]*)?\$\{`)
	notInName     = regexp.MustCompile(`[^A-Z0-9]`)
)

// unsetError is a variable without a value, which stops only the server that uses it.
type unsetError string

func (e unsetError) Error() string { return string(e) }

// piece is a part of an expanded text.
type piece struct {
	text string
	// variable is set for the value of a variable, and placeholder where text names one that depends on the caller.
	variable, placeholder bool
}

// expander replaces variables. It never reads a variable's value as more variables.
type expander struct {
	file *file
	// secrets are the values of inputs and of variables named like a secret.
	secrets []string
	// placeholders are those that join has met.
	placeholders []string
}

func (e *expander) expand(text string) ([]piece, error) { return e.expandAt(text, 0) }

func (e *expander) expandAt(text string, depth int) ([]piece, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("defaults nest more than %d deep", maxNesting)
	}
	var pieces []piece
	literal := func(text string) { pieces = append(pieces, piece{text: text}) }
	for {
		start := strings.Index(text, "${")
		if start < 0 {
			literal(text)
			return pieces, nil
		}
		if start > 0 && text[start-1] == '$' {
			literal(text[:start] + "{")
			text = text[start+2:]
			continue
		}
		if m := fileReference.FindStringSubmatch(text[start:]); m != nil {
			content, err := e.fileContent(m[1])
			if err != nil {
				return nil, err
			}
			literal(text[:start])
			pieces, text = append(pieces, content), text[start+len(m[0]):]
			continue
		}
		if nestedFile.MatchString(text[start:]) {
			return nil, errors.New("the path in ${file:…} cannot hold a variable: for a key that each user has, write ${secret:NAME}")
		}
		m := reference.FindStringSubmatch(text[start:])
		if m == nil {
			literal(text[:start+2])
			text = text[start+2:]
			continue
		}
		literal(text[:start])
		text = text[start+len(m[0]):]
		value, err := e.resolve(m[1]+m[3], m[2]+m[4]+m[5])
		found := []piece{value}
		if m[6] == ":-" {
			end := closingBrace(text)
			switch {
			case end < 0:
				return nil, fmt.Errorf("%s has no closing }: add it, or write $${ for the text ${", m[0])
			case value.placeholder:
				return nil, errors.New("a variable that depends on the caller takes no default")
			case value.text == "" && m[3] != "header":
				found, err = e.expandAt(text[:end], depth+1)
				if fallback, plainErr := plain(found); plainErr == nil && (m[3] == "input" || secretVariable.MatchString(m[2]+m[5])) {
					e.secrets = append(e.secrets, fallback)
				}
			}
			text = text[end+1:]
		}
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, found...)
	}
}

func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open == 0 {
				return i
			}
			open--
		}
	}
	return -1
}

func (e *expander) resolve(kind, name string) (piece, error) {
	known := func(text string) piece { return piece{text: text} }
	switch kind {
	case "env":
		return e.variable(name)
	case "input":
		return e.input(name)
	case "header":
		placeholder, err := headerPlaceholder(name)
		return piece{text: placeholder, placeholder: true}, err
	case "secret":
		placeholder, err := userSecretPlaceholder(name)
		return piece{text: placeholder, placeholder: true}, err
	case "claim":
		return piece{text: "claim:" + name, placeholder: true}, nil
	case "config", "command", "workspaceFolder":
		return piece{}, unsetError(fmt.Sprintf("${%s:%s} has a value only inside the editor: write the value, or use ${VAR}", kind, name))
	}
	switch name {
	case config.PrincipalPlaceholder, config.UserDirPlaceholder, config.ServerDirPlaceholder:
		return piece{text: name, placeholder: true}, nil
	case "workspaceFolder", "workspaceRoot":
		return known(e.file.workspace), nil
	case "workspaceFolderBasename":
		return known(filepath.Base(e.file.workspace)), nil
	case "pathSeparator", "/":
		return known(string(filepath.Separator)), nil
	case "userHome":
		home, err := os.UserHomeDir()
		if err != nil {
			return piece{}, unsetError("${userHome} has no value: " + err.Error())
		}
		return known(home), nil
	}
	return e.variable(name)
}

func (e *expander) variable(name string) (piece, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return piece{}, unsetError(fmt.Sprintf("variable %s is not set: set it, or give a default with ${%[1]s:-value}", name))
	}
	if secretVariable.MatchString(name) {
		e.secrets = append(e.secrets, value)
	}
	return piece{text: value, variable: true}, nil
}

func (e *expander) fileContent(name string) (piece, error) {
	path, err := absolute(e.file.workspace, name)
	if err != nil {
		return piece{}, err
	}
	e.file.included = append(e.file.included, path)
	content, err := document.ReadText(path)
	if err != nil {
		return piece{}, unsetError(fmt.Sprintf("the file %s %v", name, err))
	}
	text := strings.TrimSpace(string(content))
	e.secrets = append(e.secrets, text)
	return piece{text: text, variable: true}, nil
}

func (e *expander) input(id string) (piece, error) {
	name := envPrefix + "INPUT_" + notInName.ReplaceAllString(strings.ToUpper(id), "_")
	value, set := os.LookupEnv(name)
	if !set {
		value, set = e.file.inputs[id]
	}
	if !set {
		return piece{}, unsetError(fmt.Sprintf("input %q has no value: set %s", id, name))
	}
	e.secrets = append(e.secrets, value)
	return piece{text: value, variable: true}, nil
}

// plain joins pieces that must not depend on the caller.
func plain(pieces []piece) (string, error) { return new(expander).join(pieces, false, false) }

// join puts pieces together. folder allows ${userDir} and ${serverDir} among them, and caller the other placeholders.
func (e *expander) join(pieces []piece, folder, caller bool) (text string, err error) {
	for _, p := range pieces {
		switch {
		case !p.placeholder:
			text += p.text
			continue
		case isFolder(p.text) && !folder:
			return "", fmt.Errorf("${%s} works only in a server's args, env, cwd, roots, sandbox grants and overrides", p.text)
		case config.IsUserSecret(p.text) && !caller:
			return "", fmt.Errorf("${%s} works only in a server's env values and headers, since other programs can read the rest", p.text)
		case !isFolder(p.text) && !caller:
			return "", fmt.Errorf("${%s} works only in a server's env values, headers and overrides", p.text)
		}
		e.placeholders = append(e.placeholders, p.text)
		text += config.Placeholder(p.text)
	}
	return text, nil
}

func isFolder(placeholder string) bool {
	return placeholder == config.UserDirPlaceholder || placeholder == config.ServerDirPlaceholder
}

func headerPlaceholder(name string) (string, error) {
	header := textproto.CanonicalMIMEHeaderKey(name)
	switch {
	case strings.Contains(header, " "):
		return "", fmt.Errorf("%q is not a header name", name)
	case slices.Contains([]string{"Authorization", "X-Api-Key", "Cookie", "Proxy-Authorization"}, header):
		return "", fmt.Errorf("${header:%s} would hand the caller's credential for the bridge to a server: use a header of its own", name)
	}
	return "header:" + name, nil
}
