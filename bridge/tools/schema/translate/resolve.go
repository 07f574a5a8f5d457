package translate

import (
	"net/url"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

// maxURLLength keeps nested relative ids from growing without bound.
const maxURLLength = 2048

// resource is a schema with a base URL of its own: the root, or one with an $id.
type resource struct {
	url     *url.URL
	root    *jsontree.Node
	anchors map[string]*jsontree.Node
}

// resolver finds what the references in one schema point to. It never looks outside that schema.
type resolver struct {
	idKeyword string
	top       *resource
	byURL     map[string]*resource
	owner     map[*jsontree.Node]*resource
	names     map[*jsontree.Node]string
	children  map[step]*jsontree.Node
}

type step struct {
	from *jsontree.Node
	name string
}

func newResolver(root *jsontree.Node, idKeyword string) *resolver {
	r := &resolver{
		idKeyword: idKeyword, byURL: map[string]*resource{}, owner: map[*jsontree.Node]*resource{},
		names: map[*jsontree.Node]string{}, children: map[step]*jsontree.Node{},
	}
	r.index(root, r.newResource(&url.URL{Scheme: "tool", Path: "/schema"}, root), true)
	r.top = r.owner[root]
	return r
}

func (r *resolver) newResource(at *url.URL, root *jsontree.Node) *resource {
	res := &resource{url: at, root: root, anchors: map[string]*jsontree.Node{}}
	if r.byURL[at.String()] == nil {
		r.byURL[at.String()] = res
	}
	return res
}

// index records every value, since a pointer may lead anywhere. Only a schema's ids count.
func (r *resolver) index(n *jsontree.Node, res *resource, isSchema bool) {
	if isSchema {
		res = r.identify(n, res)
	}
	r.owner[n] = res
	for i, item := range n.Items {
		r.children[step{n, strconv.Itoa(i)}] = item
		r.index(item, res, isSchema)
	}
	for _, m := range n.Members {
		r.children[step{n, m.Name}] = m.Value
		r.names[m.Value] = m.Name
		form := formOf(m.Name)
		if isSchema && (form == schemaMap || form == definitions || m.Name == "dependencies") {
			r.owner[m.Value] = res
			for _, sub := range m.Value.Members {
				r.children[step{m.Value, sub.Name}] = sub.Value
				r.names[sub.Value] = sub.Name
				r.index(sub.Value, res, true)
			}
		} else {
			r.index(m.Value, res, isSchema && (form == oneSchema || form == schemaOrBool || form == schemaList))
		}
	}
}

func (r *resolver) identify(n *jsontree.Node, res *resource) *resource {
	if id := n.Get(r.idKeyword).Text(); id != "" {
		if at, anchor, ok := locate(res.url, id); ok {
			if !strings.HasPrefix(id, "#") {
				res = r.newResource(at, n)
			}
			res.anchors[anchor] = n
		}
	}
	res.anchors[n.Get("$anchor").Text()] = n
	res.anchors[n.Get("$dynamicAnchor").Text()] = n
	return res
}

// resolve gives the schema that a reference keyword of from means, or nil.
func (r *resolver) resolve(from *jsontree.Node, keyword string) *jsontree.Node {
	ref, res := from.Get(keyword), r.owner[from]
	if !ref.Is('"') || res == nil {
		return nil
	}
	at, fragment, ok := locate(res.url, ref.Text())
	if !ok {
		return nil
	}
	res = r.byURL[at.String()]
	if res == nil {
		return nil
	}
	target := r.find(res, fragment)
	// The root is the outermost dynamic scope of every evaluation, so its anchor wins.
	if outer := r.top.anchors[fragment]; keyword == "$dynamicRef" && fragment != "" &&
		target.Get("$dynamicAnchor").Text() == fragment && outer.Get("$dynamicAnchor").Text() == fragment {
		return outer
	}
	if keyword == "$recursiveRef" && target.Get("$recursiveAnchor").Is('t') && r.top.root.Get("$recursiveAnchor").Is('t') {
		return r.top.root
	}
	if !target.IsSchema() {
		return nil
	}
	return target
}

func (r *resolver) find(res *resource, fragment string) *jsontree.Node {
	if fragment != "" && fragment[0] != '/' {
		return res.anchors[fragment]
	}
	target := res.root
	for _, name := range strings.Split(fragment, "/")[1:] {
		target = r.children[step{target, strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~")}]
	}
	return target
}

// locate splits a reference into an absolute URL and a decoded fragment.
func locate(base *url.URL, ref string) (at *url.URL, fragment string, ok bool) {
	address, fragment, _ := strings.Cut(ref, "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	if address == "" {
		return base, fragment, true
	}
	at, err := base.Parse(address)
	return at, fragment, err == nil && len(at.String()) <= maxURLLength
}
