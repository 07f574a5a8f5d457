package bridge

import (
	"context"
	"fmt"

	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
)

// ReadResource reads the URI in call.Name from the server that owns it.
func (g *Gateway) ReadResource(ctx context.Context, call *Call) (mcp.Result, error) {
	return g.perform(call, mcp.ReadResource, func(to *target) (result mcp.Result, err error) {
		if *to, err = g.resolveURI(ctx, &call.Caller, call.Name); err != nil {
			return result, err
		}
		return g.newExchange(call, *to, mcp.ReadResource, mcp.ReadResource).run(ctx)
	})
}

// GetPrompt gets the prompt that call.Name names.
func (g *Gateway) GetPrompt(ctx context.Context, call *Call) (mcp.Result, error) {
	return g.perform(call, mcp.GetPrompt, func(to *target) (result mcp.Result, err error) {
		if *to, err = g.resolvePrompt(ctx, &call.Caller, call.Name); err != nil {
			return result, err
		}
		return g.newExchange(call, *to, mcp.GetPrompt, mcp.GetPrompt+" "+to.item.Own).run(ctx)
	})
}

// Complete asks the server that owns a prompt or a resource template for completions.
func (g *Gateway) Complete(ctx context.Context, call *Call) (mcp.Result, error) {
	return g.perform(call, mcp.Complete, func(to *target) (result mcp.Result, err error) {
		forwarded, ref := *call, rawjson.Split(call.Params.Get("ref"))
		switch ref.Text("type") {
		case "ref/prompt":
			if *to, err = g.resolvePrompt(ctx, &call.Caller, ref.Text("name")); err == nil {
				forwarded.Params = call.Params.With("ref", ref.With("name", to.item.QuotedOwn).Bytes())
			}
		case "ref/resource":
			*to, err = g.resolveURI(ctx, &call.Caller, ref.Text("uri"))
		default:
			err = fault.New(fault.InvalidArguments, `params.ref.type must be "ref/prompt" or "ref/resource"`)
		}
		if err != nil {
			return result, err
		}
		// The capability is younger than the method.
		if listing := to.server.Listing(ownerOf(to.server, &call.Caller)); listing != nil && listing.Revision >= mcp.WithBatches && !listing.Has("completions") {
			return mcp.NewResult([]byte(`{"completion":{"values":[]}}`)), nil
		}
		return g.newExchange(&forwarded, target{server: to.server}, mcp.Complete, "").run(ctx)
	})
}

func (g *Gateway) resolvePrompt(ctx context.Context, caller *Caller, name string) (target, error) {
	to, err := g.resolve(ctx, caller, catalog.Prompts, name)
	if err == nil && !g.reaches(caller, to.server.Config) {
		return target{}, g.unknown(caller, catalog.Prompts, name)
	}
	return to, err
}

func (g *Gateway) resolveURI(ctx context.Context, caller *Caller, uri string) (target, error) {
	if uri == "" {
		return target{}, fault.New(fault.InvalidArguments, "a uri is needed")
	}
	view, err := g.Catalog(ctx, caller, catalog.Resources)
	if err != nil {
		return target{}, err
	}
	if owner := view.Owner(uri, g.links.linker(caller, uri)); owner != nil {
		if server := g.state.Load().byName[owner.Name]; server != nil {
			return target{server: server}, nil
		}
	}
	return target{}, resourceNotFound(caller, uri, fmt.Sprintf("resource not found: no server lists %.200q, has a template for it, or has linked to it", uri))
}
