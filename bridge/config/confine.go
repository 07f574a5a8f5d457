package config

import (
	"regexp"
)

// OptOut is the advice for a server that cannot run confined.
const OptOut = "to run it unconfined, add `sandbox: false` to its entry in a settings file"

// NamedPath is a word of a server's entry that may be a path. Whether it is one depends on what exists when a process starts.
type NamedPath struct {
	// Path is absolute.
	Path string
	// IsRelative is set if it was written from the working folder.
	IsRelative bool
	// IsCode is set for the value of a variable that says where programs or libraries are.
	IsCode bool
}

// CodeVariable matches the variables that say where programs or libraries are.
var CodeVariable = regexp.MustCompile(`^(PATH|PYTHON(PATH|HOME)|NODE_PATH|CLASSPATH|LD_LIBRARY_PATH|JAVA_HOME|DOTNET_ROOT|` +
	`VIRTUAL_ENV|GEM_(HOME|PATH)|PLAYWRIGHT_BROWSERS_PATH|PUPPETEER_CACHE_DIR)$`)
