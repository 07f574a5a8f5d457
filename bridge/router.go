package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// ServerBackend is the Backend of the configured servers, which also knows what they hold from earlier calls.
type ServerBackend interface {
	Backend
	// TaskServer returns the server that holds one of the caller's tasks.
	TaskServer(caller *Caller, id string) (*supervisor.Server, error)
	// Resumes returns the route of the running call for which a call only brings an answer, if there is one.
	Resumes(*Call) (route Route, resumes bool, err error)
}

// Router finds where a call goes. It is safe for concurrent use.
type Router struct {
	directory *Directory
	servers   ServerBackend
	links     links
}

// NewRouter routes by a directory. Which server linked to a URI is kept in each of the tables, and sought in their order.
func NewRouter(directory *Directory, servers ServerBackend, linkTables ...storage.Table) *Router {
	return &Router{directory: directory, servers: servers, links: linkTables}
}

// Resolve finds a call's route. With an error, the route holds what was found, for the record.
func (r *Router) Resolve(ctx context.Context, call *Call) (route Route, err error) {
	if call.operation != nil {
		return call.operation.route(r.directory.Routing()), nil
	}
	if running, resumes, err := r.servers.Resumes(call); resumes {
		running.startsWork = false
		running.listed = false // the answer may come with another of the user's credentials
		return running, err
	}
	caller := &call.Caller
	switch {
	case call.Method == mcp.CallTool:
		route, err = r.tool(ctx, call)
	case call.Method == mcp.GetPrompt:
		route, err = r.prompt(ctx, caller, call.Name)
	case call.Method == mcp.ReadResource:
		route, err = r.Resource(ctx, caller, call.Name)
	case call.Method == mcp.Complete:
		return r.completion(ctx, caller, rawjson.Split(call.Params.Get("ref")))
	case call.IsAboutTask():
		return r.task(caller, call.Name)
	default:
		route, err = r.extension(ctx, caller, call.Method)
	}
	route.startsWork = true
	return route, err
}

func (r *Router) to(routing *Routing, server *config.Server) Route {
	return Route{Routing: routing, Backend: r.servers, Server: routing.ServerNamed(server.Name)}
}

func (r *Router) item(ctx context.Context, caller *Caller, kind catalog.Kind, name string) (Route, error) {
	found, err := r.directory.find(ctx, caller, kind, name)
	if err != nil {
		return Route{}, err
	}
	routing, item := found.routing, found.item
	route := r.to(routing, item.Server)
	route.Item = item
	shown := routing.visibleIn(found.known, caller.Principal).Find(kind, name)
	route.listed = shown != nil && shown.Definition == item.Definition
	// A pin may have been renewed since the list was remembered.
	server := route.Server
	if !route.listed && server != nil && server.Lists.IsRemembered() && routing.CanSeeServer(caller, server.Config) {
		if awaitListing(ctx, caller, server) == nil && r.directory.Routing().known(caller).Find(kind, name) != item {
			return r.item(ctx, caller, kind, name)
		}
	}
	return route, nil
}

func (r *Router) tool(ctx context.Context, call *Call) (Route, error) {
	caller, name := &call.Caller, call.Name
	route, err := r.item(ctx, caller, catalog.Tools, name)
	// An MCP host passes a view's calls on as if they were its own.
	if fault.Is(err, fault.UnknownTool) && (caller.IsView || !call.CheckArguments) {
		if meant := r.directory.Routing().visible(caller).ToolOfView(name); meant != nil {
			route, err = r.item(ctx, caller, catalog.Tools, meant.Name)
		}
	}
	if err != nil {
		return route, err
	}
	route.tool = route.Item
	binding, provided := route.bindings[route.Item.Definition]
	if !provided {
		return route, nil
	}
	route.Server, route.Backend = nil, binding.Backend
	if binding.Backend != nil || !route.listed { // the gates refuse what is not listed, so nothing need start for it
		return route, nil
	}

	inner := *caller
	inner.Principal, inner.Server = behindAlias(caller.Principal), binding.Server
	target, err := r.item(ctx, &inner, catalog.Tools, binding.Tool)
	if fault.Is(err, fault.UnknownTool) {
		err = fault.New(fault.ServerFailed, "the registry's record for %q points at no tool of a configured server", name)
	}
	route.Server, route.Backend, route.Item = target.Server, target.Backend, target.Item
	return route, err
}

// behindAlias is a principal as the tool that an alias points at sees it. Toolsets and roles have judged
// the alias's name; all that the operator has said of the tool itself still holds.
func behindAlias(principal *auth.Principal) *auth.Principal {
	inner := *principal
	inner.Toolsets, inner.NeedsRole = nil, false
	if inner.Ceiling != nil {
		inner.Ceiling = behindAlias(inner.Ceiling)
	}
	return &inner
}

func (r *Router) prompt(ctx context.Context, caller *Caller, name string) (Route, error) {
	route, err := r.item(ctx, caller, catalog.Prompts, name)
	if err == nil && !route.listed {
		route.hiddenBy = route.Rules.ResourcesDeniedBy(caller.Principal, route.Item.Server)
		err = route.unknown(caller, catalog.Prompts, name)
	}
	return route, err
}

// Resource finds the server that a URI belongs to.
func (r *Router) Resource(ctx context.Context, caller *Caller, uri string) (Route, error) {
	if strings.ContainsFunc(uri, unfitForURI) {
		return Route{}, fault.New(fault.InvalidArguments, "the URI %.200q has an unprintable character: percent-encode it", uri)
	}
	if uri == "" {
		return Route{}, fault.New(fault.InvalidArguments, "a uri is needed")
	}
	if _, err := r.directory.Catalog(ctx, caller, catalog.Resources); err != nil {
		return Route{}, err
	}
	routing := r.directory.Routing()
	if server := routing.View(caller).ViewServer(uri); server != nil && routing.ServerNamed(server.Name) != nil {
		return r.to(routing, server), nil // whoever may call a tool may see its view
	}
	server := routing.View(caller).Owner(uri, r.links.server(ctx, caller, uri))
	if server != nil && routing.CanUseResources(caller, server) && routing.ServerNamed(server.Name) != nil {
		return r.to(routing, server), nil
	}
	var hidden Route
	if server := routing.known(caller).Owner(uri, ""); server != nil {
		hidden = r.to(routing, server)
		hidden.hiddenBy = routing.Rules.ResourcesDeniedBy(caller.Principal, server)
	}
	message := fmt.Sprintf("resource not found: no server lists %.200q, has a template for it, or has linked to it", uri)
	return hidden, ResourceNotFound(caller, uri, message)
}

// unfitForURI reports the characters that the Go SDK quotes as invalid JSON in "not found", which ends its server.
func unfitForURI(c rune) bool { return unicode.IsControl(c) || c > 0xFFFF && !unicode.IsPrint(c) }

// ResourceNotFound is that error in the form of the caller's revision.
func ResourceNotFound(caller *Caller, uri, message string) error {
	failure := fault.New(fault.NotFound, "%s", message)
	failure.RPC = &jsonrpc.Error{Code: mcp.CodeResourceNotFound, Message: message, Data: rawjson.Build(rawjson.Text("uri", uri))}
	if caller.Stateless() {
		failure.RPC.Code = jsonrpc.CodeInvalidParams
	}
	return failure
}

func (r *Router) completion(ctx context.Context, caller *Caller, ref rawjson.Object) (Route, error) {
	switch ref.Text("type") {
	case "ref/prompt":
		return r.prompt(ctx, caller, ref.Text("name"))
	case "ref/resource":
		return r.Resource(ctx, caller, ref.Text("uri"))
	}
	return Route{}, fault.New(fault.InvalidArguments, `params.ref.type must be "ref/prompt" or "ref/resource"`)
}

// task goes to the server that made the task, even if a reload has replaced it since.
func (r *Router) task(caller *Caller, id string) (Route, error) {
	server, err := r.servers.TaskServer(caller, id)
	return Route{Routing: r.directory.Routing(), Backend: r.servers, Server: server}, err
}

// extension finds the one server that a method which the bridge does not know can be meant for.
func (r *Router) extension(ctx context.Context, caller *Caller, method string) (Route, error) {
	if _, err := r.directory.Catalog(ctx, caller, catalog.Tools); err != nil {
		return Route{}, err
	}
	routing := r.directory.Routing()
	server := extensionServer(routing.View(caller), caller, namespaceOf(method))
	isKnown := IsExtension(method) || method == mcp.ReadDirectory
	if !isKnown || server == nil || !routing.CanUseResources(caller, server) || routing.ServerNamed(server.Name) == nil {
		return Route{}, UnknownMethod(method)
	}
	return r.to(routing, server), nil
}

// ForgetLinks drops what is known of the URIs that an owner was given.
func (r *Router) ForgetLinks(ctx context.Context, owner string) error {
	var failures []error
	for _, table := range r.links {
		failures = append(failures, table.Of(owner).Clear(ctx))
	}
	return errors.Join(failures...)
}

// rememberLinks notes which server gave the caller the URIs in a result. With one server there is nothing to choose.
func (r *Router) rememberLinks(ctx context.Context, call *Call, route Route, result mcp.Result) {
	if route.Server != nil && len(route.Servers) > 1 {
		r.links.remember(ctx, &call.Caller, route, result)
	}
}
