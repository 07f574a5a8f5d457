// Package approval asks a caller before a call runs that a policy rule with "effect: ask" matches.
package approval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// What the ledger says of an approval.
const (
	accepted   = "accepted"
	declined   = "declined"
	unanswered = "unanswered"
	// unasked is for a caller who has no way to answer, and asked for a stateless one, who answers in a new request.
	unasked = "unasked"
	asked   = "asked"
)

// Gate must come after the other checks, so that nobody approves a call which another gate then refuses.
type Gate struct {
	Asker     bridge.Asker
	Directory *bridge.Directory
}

// Admit implements bridge.Gate.
func (g Gate) Admit(ctx context.Context, call *bridge.Call, route bridge.Route) error {
	if route.Tool() == nil || route.Resumes() {
		return nil
	}
	rule, err := route.Rules.Asking(call.Principal, route.Tool(), call.Arguments())
	if rule == nil && err == nil && route.Aliased() != nil {
		rule, err = route.Rules.Asking(call.Principal, route.Aliased(), call.Arguments())
	}
	if rule == nil {
		return err
	}
	// The topic binds an answer to what would be sent, even if a reload changes the tool or a fixed argument.
	topic := "approval-" + storage.Key(route.Item.FullName, string(rawjson.Canonical(call.Arguments())))[:16]
	action, err := g.Asker.Ask(ctx, call, topic, question(call, route.Item.Override(), rule))
	call.Approval = bridge.Approval{Rule: rule.Name, Outcome: outcome(action, err)}
	switch {
	case call.Approval.Outcome == declined:
		return deny(rule, "the call was not approved, so it did not run")
	case call.Approval.Outcome == unasked:
		fault.From(err).Detail = fmt.Sprintf("rule %q wants the user to approve this call, so it did not run: %v", rule.Name, err)
	case fault.Is(err, fault.Timeout) && ctx.Err() == nil:
		return deny(rule, "the call was not approved within inputTimeout, so it did not run")
	case err == nil && g.Directory.Routing().Rules != route.Rules: // they have been reloaded during the wait
		return bridge.ErrReroute
	}
	return err
}

func outcome(action string, err error) string {
	_, isQuestion := errors.AsType[*bridge.QuestionError](err)
	switch {
	case isQuestion:
		return asked
	case fault.Is(err, fault.InputRequired):
		return unasked
	case err != nil:
		return unanswered
	case action == "accept":
		return accepted
	}
	return declined
}

func deny(rule *config.Rule, detail string) error {
	denial := fault.New(fault.Denied, "%s", detail)
	denial.Rule = rule.Name
	return denial
}

// question shows what would be sent, apart from the operator's secrets.
func question(call *bridge.Call, override *config.Override, rule *config.Rule) []byte {
	sent := rawjson.Split(call.Arguments())
	for _, name := range cmp.Or(override, &config.Override{}).Secret {
		sent = sent.With(name, rawjson.Quote("***"))
	}
	arguments := jsontext.Value(sent.Bytes())
	_ = arguments.Indent(jsontext.WithIndent("  ")) // it is valid JSON
	message := strings.TrimSpace(fmt.Sprintf("%s\nRun %s with these arguments?\n%s", rule.Message, call.Name, spellOut(string(arguments))))
	return rawjson.Build(
		rawjson.Text("message", message), rawjson.Field("requestedSchema", []byte(`{"type":"object","properties":{}}`)),
		rawjson.Field("_meta", rawjson.Build(rawjson.Field("mcp-bridge/approval", rawjson.Build(rawjson.Text("tool", call.Name))))))
}

// spellOut escapes the characters that cannot be seen, or that reorder others, so that the text reads as what it is.
func spellOut(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\n' || unicode.IsPrint(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}
