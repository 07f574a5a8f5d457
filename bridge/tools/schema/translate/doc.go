// Package translate rewrites a tool's JSON Schema, of any draft, for those who read it: OpenAPI tools, model providers and the validator.
package translate
