package mcp

import (
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/rawjson"
)

// The capabilities that the bridge declares for others.
const (
	// SilentCapabilities are those of a caller that can answer no question.
	SilentCapabilities = `{` + hostsApps + `}`
	// WebCapabilities are those of a caller that does not speak MCP: it can fill in a form, and open a URL.
	WebCapabilities = `{"elicitation":{"form":{},"url":{}},` + hostsApps + `}`
	// SharedCapabilities are declared to a process that serves many callers. A question that its caller cannot answer is refused.
	SharedCapabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{},` + hostsApps + `}`
	// UserCapabilities are declared to a user's process, which any of their clients may come to use.
	UserCapabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{"tools":{}},` + hostsApps + `}`
)

// MissingCapability returns the capabilities that a client lacks to answer a
// question, in the form of requiredCapabilities, or nil when it can answer.
func MissingCapability(capabilities []byte, method string, params []byte) []byte {
	has := func(path ...string) bool { return !rawjson.Absent(rawjson.Get(capabilities, path...)) }
	byURL := method == Elicit && rawjson.String(rawjson.Get(params, "mode")) == "url"
	switch {
	case byURL && !has("elicitation", "url"):
		return []byte(`{"elicitation":{"url":{}}}`)
	case method == Elicit && !has("elicitation"):
		return []byte(`{"elicitation":{}}`)
	case method == Elicit && !byURL && has("elicitation", "url") && !has("elicitation", "form"):
		return []byte(`{"elicitation":{"form":{}}}`)
	case method == Sample && rawjson.Get(params, "tools") != nil && !has("sampling", "tools"):
		return []byte(`{"sampling":{"tools":{}}}`)
	case method == Sample && !has("sampling"):
		return []byte(`{"sampling":{}}`)
	case method == ListRoots && !has("roots"):
		return []byte(`{"roots":{}}`)
	}
	return nil
}

// Declares reports whether capabilities have the one at path.
func Declares(capabilities []byte, path ...string) bool {
	value := rawjson.Get(capabilities, path...)
	return rawjson.IsObject(value) || rawjson.IsTrue(value)
}

// MissingCapabilityError refuses a request of a client that lacks some capabilities.
func MissingCapabilityError(required []byte) error {
	refusal := jsonrpc.Errorf(CodeMissingCapability, "this request needs the client capabilities %s", required)
	refusal.Data = rawjson.Build(rawjson.Field("requiredCapabilities", required))
	return refusal
}
