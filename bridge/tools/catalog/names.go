package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"mcpbridge/bridge/config"
)

const (
	maxNameLength = 64
	suffixLength  = 8
)

// assignNames gives each item its exposed name. Claims come in order of precedence.
func assignNames(claims []claim, kind Kind) map[string]*Item {
	byName := make(map[string]*Item, len(claims))
	for _, claim := range claims {
		item := claim.item
		item.FullName = item.Server.Prefix + item.UpstreamName
		name := item.Server.ExposedPrefix() + item.shortName()
		for attempt := 0; !usable(name, kind) || byName[name] != nil; attempt++ {
			name = substitute(item, attempt)
		}
		byName[name] = item
		item.exposeAs(name)
	}
	return byName
}

func usable(name string, kind Kind) bool {
	// A URL drops the segments "." and "..", and two names are routes under /tools.
	if name == "." || name == ".." || kind == Tools && (name == "list" || name == "call") {
		return false
	}
	return len(name) <= maxNameLength && !unsafeInName.MatchString(name)
}

var unsafeInName = regexp.MustCompile(`[^\w.-]`)

// substitute depends only on the server and the upstream name, so it is the same at every start.
func substitute(item *Item, attempt int) string {
	return withDigest(item.FullName, item.Server.Name+"\x00"+item.UpstreamName+strings.Repeat("\x00", attempt))
}

func withDigest(name, identity string) string {
	readable, digest := config.SafeName(name), sha256.Sum256([]byte(identity))
	return readable[:min(len(readable), maxNameLength-suffixLength-1)] + "_" + hex.EncodeToString(digest[:suffixLength/2])
}

// FunctionName is the tool's name for model providers, which refuse more than MCP does.
func (i *Item) FunctionName() string {
	name := i.Name
	if strings.IndexAny(name, "-0123456789") == 0 { // Gemini wants a letter or an underscore first
		name = "_" + name
	}
	if len(name) <= maxNameLength && config.SafeName(name) == i.Name {
		return name
	}
	return withDigest(name, i.Server.Name+"\x00"+i.UpstreamName)
}
