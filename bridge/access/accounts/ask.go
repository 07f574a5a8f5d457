package accounts

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// KeysPath is the bridge's page at which a user enters their keys. MCP forbids asking for a secret in a form question.
const KeysPath = "/sign-in/keys"

var errTryAgain = errors.New("the user has supplied what the server needs, or it needs something else now")

func keysLink(base, server string) string {
	return base + KeysPath + "?server=" + url.QueryEscape(server)
}

// need is what a user lacks at a server: a sign-in, or secrets.
type need struct {
	account accountName
	// kind marks the question for the clients. deed completes "needs you to".
	kind, message, deed, link string
	isMet                     func(account) bool
}

func (a *Accounts) needOf(ctx context.Context, caller *bridge.Caller, server *config.Server, refusal *fault.Error) (need, error) {
	if refusal.WantsSecrets {
		return need{
			account: secretsOf(server), kind: "secrets", message: "Enter your key for " + server.Name + " to go on.",
			deed:  "enter your key",
			link:  keysLink(a.baseFor(caller), server.Name),
			isMet: func(held account) bool { return len(held.Secrets) > 0 && !lacksSecrets(server, held) },
		}, nil
	}
	link, err := a.Begin(ctx, caller, server.Name)
	return need{
		account: tokensOf(server), kind: "sign-in", message: "Sign in to " + server.Name + " to go on.", deed: "sign in", link: link,
		isMet: func(held account) bool { return held.Access != "" },
	}, err
}

func (n need) question(server string) []byte {
	marker := rawjson.Build(rawjson.Field("mcp-bridge/"+n.kind, rawjson.Build(rawjson.Text("server", server))))
	return rawjson.Build(
		rawjson.Text("mode", "url"), rawjson.Text("message", n.message), rawjson.Text("url", n.link), rawjson.Field("_meta", marker))
}

// hasNeedChanged reports whether a reload has removed a server, or changed what it takes from its users or where it keeps that.
func (a *Accounts) hasNeedChanged(asked *config.Server) bool {
	now := a.options.Directory.Routing().ServerNamed(asked.Name)
	if now == nil {
		return true
	}
	return now.Config.URL != asked.URL || takesSignIns(now.Config) != takesSignIns(asked) ||
		!slices.Equal(now.Config.UserSecrets, asked.UserSecrets)
}

// Ask implements bridge.SignIn. It returns once the caller has supplied what they lack, by this question's link or in any other way.
func (a *Accounts) Ask(ctx context.Context, call *bridge.Call, refusal *fault.Error) error {
	server, err := a.serverNamed(&call.Caller, refusal.Server)
	if err != nil || a.options.URL == "" {
		return refusal
	}
	lacking, err := a.needOf(ctx, &call.Caller, server.Config, refusal)
	if err != nil {
		return err
	}
	owner := secretsOwner(server.Config, call.Principal.DataOwner())
	v, before, err := a.load(ctx, owner, lacking.account)
	if err != nil {
		return err
	}
	if refusal.WantsSecrets && !refusal.SecretsRefused && lacking.isMet(before) { // they came since the refusal
		return nil
	}
	if refusal.SecretsRefused {
		lacking.message = server.Config.Name + " has refused your key. Enter another to go on."
	}
	ctx, cancel := context.WithTimeoutCause(ctx, a.options.Directory.Settings().InputTimeout, refusal)
	defer cancel()
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer a.options.Asker.OnDrain(stop)()
	refusedBefore := v.latestRefusal(ctx, owner, server.Config)
	go func() {
		defer fault.Recover(nil)
		for wait.Sleep(waiting, 2*pollEvery) == nil {
			if now, _ := v.get(waiting, owner, lacking.account); lacking.isMet(now) && now.SignIn != before.SignIn {
				stop(errTryAgain)
			}
			if a.hasNeedChanged(server.Config) {
				stop(errTryAgain)
			}
			if refused := v.latestRefusal(waiting, owner, server.Config); refused != "" && refused != refusedBefore {
				stop(refusal)
			}
		}
	}()

	// A later question of the same call is a new topic, so it is asked too.
	topic := lacking.kind + "-" + storage.Key(refusal.Server, before.SignIn)[:8]
	action, err := a.options.Asker.Ask(waiting, call, topic, lacking.question(refusal.Server))
	if action == "accept" { // that is only the consent to open the link
		err = wait.For[any](waiting, nil)
	}
	switch {
	case errors.Is(context.Cause(waiting), errTryAgain):
		return nil
	case err == nil:
		return refusal
	case fault.Is(err, fault.InputRequired):
		withLink := *refusal
		withLink.Detail = fmt.Sprintf("server %q needs you to %s at %s", refusal.Server, lacking.deed, lacking.link)
		withLink.Requests = fault.From(err).Requests
		return &withLink
	}
	return err
}
