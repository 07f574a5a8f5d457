// Package catalog is an immutable snapshot of what the servers offer, under the names that callers use.
package catalog

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"mcpbridge/bridge/access/scan"
	"mcpbridge/bridge/tools/schema"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxProblems bounds what is told of each kind.
const maxProblems = 100

// Kind is one of the four lists that a server has.
type Kind int

// The kinds, and how many there are.
const (
	Tools Kind = iota
	Prompts
	Resources
	Templates
	kinds
)

// Field is the member of a list result that holds this kind.
func (k Kind) Field() string {
	return [kinds]string{"tools", "prompts", "resources", "resourceTemplates"}[k]
}

// Capability is the server capability that covers this kind.
func (k Kind) Capability() string {
	return [kinds]string{"tools", "prompts", "resources", "resources"}[k]
}

// Method is the request that lists this kind.
func (k Kind) Method() string {
	return [kinds]string{mcp.ListTools, mcp.ListPrompts, mcp.ListResources, mcp.ListTemplates}[k]
}

// key is the member that identifies an item of this kind.
func (k Kind) key() string { return [kinds]string{"name", "name", "uri", "uriTemplate"}[k] }

// Definition is one item as its server listed it.
type Definition struct {
	// UpstreamName is the server's name for it, or its URI or URI template.
	UpstreamName string
	// QuotedUpstreamName is UpstreamName as the server spelled it.
	QuotedUpstreamName []byte
	// Raw is what pins and the scan judge, and Repaired what clients get.
	Raw, Repaired []byte

	// Org is set for a tool that belongs to an organisation, though its server does not.
	Org string
	// Input checks a tool's arguments.
	Input *schema.Schema
	// Suspicion is what the scan finds in a tool's definition. It looks only when first asked.
	Suspicion func() *scan.Finding
	// WritesLocally marks a tool which declares that it changes something, and nothing outside its server's own data.
	WritesLocally bool
	// ReadOnly marks one which declares that it changes nothing.
	ReadOnly bool
	App      mcp.App
	// TaskOnly marks a tool that a handshake-era server runs only as a task.
	TaskOnly bool
	// HeaderParams are the arguments that a stateless request mirrors in headers.
	HeaderParams []mcp.HeaderParam
}

// Listing is all that one process offers. It never changes.
type Listing struct {
	Revision     string
	Capabilities []byte
	Info         []byte
	Instructions string
	// Digest is equal for listings that offer the same.
	Digest [sha256.Size]byte

	items    [kinds][]*Definition
	byName   [kinds]map[string]*Definition
	digests  [kinds][sha256.Size]byte
	problems [kinds][]string
	received [kinds][][]byte
}

// Items returns the definitions of one kind.
func (l *Listing) Items(kind Kind) []*Definition {
	if l == nil {
		return nil
	}
	return l.items[kind]
}

// Offers reports whether the listing, which may be nil, has an item exactly as it is defined there.
func (l *Listing) Offers(kind Kind, item *Definition) bool {
	return l != nil && l.byName[kind][item.UpstreamName] != nil && bytes.Equal(l.byName[kind][item.UpstreamName].Raw, item.Raw)
}

// Has reports whether the listing's server declared the capability at path. The listing may be nil.
func (l *Listing) Has(path ...string) bool { return l != nil && mcp.Declares(l.Capabilities, path...) }

// Differs reports whether two listings, either of which may be nil, differ in one kind.
func (l *Listing) Differs(other *Listing, kind Kind) bool {
	if len(l.Items(kind)) == 0 || len(other.Items(kind)) == 0 {
		return len(l.Items(kind)) != len(other.Items(kind))
	}
	return l.digests[kind] != other.digests[kind]
}

// With returns the listing with one kind replaced. Problems tells of the items that are left out.
func (l *Listing) With(kind Kind, items [][]byte) *Listing {
	next := *l
	next.items[kind], next.problems[kind] = nil, nil
	next.received[kind] = items
	next.byName[kind] = make(map[string]*Definition, len(items))
	digest := sha256.New()
	for _, raw := range items {
		digest.Write(raw)
		definition, err := newDefinition(kind, raw)
		if earlier := next.byName[kind][definition.UpstreamName]; earlier != nil {
			if bytes.Equal(earlier.Raw, definition.Raw) {
				continue
			}
			err = errors.New("another of that name comes before it")
		}
		if err == nil {
			next.byName[kind][definition.UpstreamName] = definition
			next.items[kind] = append(next.items[kind], definition)
		} else if len(next.problems[kind]) < maxProblems {
			next.problems[kind] = append(next.problems[kind],
				fmt.Sprintf("%.100q is left out of the %s: %v", definition.UpstreamName, kind.Field(), err))
		}
	}
	digest.Sum(next.digests[kind][:0])

	digest.Reset()
	digest.Write([]byte(next.Revision + next.Instructions))
	digest.Write(next.Capabilities)
	for _, part := range next.digests {
		digest.Write(part[:])
	}
	digest.Sum(next.Digest[:0])
	return &next
}

// Problems says which items are left out, and why. The listing may be nil.
func (l *Listing) Problems() []string {
	if l == nil {
		return nil
	}
	return slices.Concat(l.problems[:]...)
}

// newDefinition gives the name even with an error.
func newDefinition(kind Kind, raw []byte) (d *Definition, err error) {
	raw, _ = rawjson.ValidUnicode(raw)
	name := rawjson.Get(raw, kind.key())
	d = &Definition{UpstreamName: rawjson.String(name), QuotedUpstreamName: name, Raw: raw}
	if d.UpstreamName == "" {
		return d, fmt.Errorf("it has no %s", kind.key())
	}
	d.Repaired, err = repairDefinition(kind, raw)
	if err != nil || kind != Tools {
		return d, err
	}
	fields := rawjson.Split(d.Repaired)
	d.Input = schema.New(fields.Get("inputSchema"))
	d.Suspicion = sync.OnceValue(func() *scan.Finding { return scan.Definition(raw) })
	if params, err := mcp.HeaderParams(fields.Get("inputSchema")); err == nil {
		d.HeaderParams = params
	}
	d.App = mcp.AppOf(fields.Get("_meta"))
	hints := rawjson.Split(fields.Get("annotations"))
	d.ReadOnly = rawjson.IsTrue(hints.Get("readOnlyHint"))
	d.WritesLocally = string(hints.Get("readOnlyHint")) == "false" && string(hints.Get("openWorldHint")) == "false"
	d.TaskOnly = rawjson.String(rawjson.Get(fields.Get("execution"), "taskSupport")) == "required"
	return d, nil
}
