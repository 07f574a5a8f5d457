package telemetry

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"mcpbridge/bridge/wire/rawjson"
)

// The W3C names, which are the same in HTTP headers and in _meta.
const (
	traceParent = "traceparent"
	traceState  = "tracestate"
)

// Span is one call in a trace. A nil Span does nothing.
type Span struct {
	span   trace.Span
	method string
}

// Start begins a call's span, as a child of the traceparent in meta or, failing that, in header.
func (t *Tracer) Start(method string, header http.Header, meta rawjson.Object) *Span {
	if t == nil {
		return nil
	}
	var w3c propagation.TraceContext
	parent := w3c.Extract(context.Background(), propagation.HeaderCarrier(header))
	parent = w3c.Extract(parent, propagation.MapCarrier{traceParent: meta.Text(traceParent), traceState: meta.Text(traceState)})
	attributes := trace.WithAttributes(attribute.String("mcp.method.name", method))
	_, span := t.tracer.Start(parent, method, trace.WithSpanKind(trace.SpanKindServer), attributes)
	if id := header.Get("X-Request-Id"); id != "" {
		span.SetAttributes(attribute.String("bridge.request_id", id))
	}
	return &Span{span: span, method: method}
}

// Propagate returns meta with this span as the parent of whatever the server does.
func (s *Span) Propagate(meta rawjson.Object) rawjson.Object {
	if s == nil {
		return meta
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), s.span), carrier)
	meta = meta.Without(traceParent, traceState)
	for _, name := range [...]string{traceParent, traceState} {
		if value := carrier[name]; value != "" {
			meta = meta.With(name, rawjson.Quote(value))
		}
	}
	return meta
}

// End records how the call ended. Nothing that the caller wrote, nor any error's text, goes into the span.
func (s *Span) End(outcome Outcome) {
	if s == nil {
		return
	}
	set := func(key, value string) {
		if value != "" {
			// One string that is not UTF-8 would keep its whole batch from being encoded.
			s.span.SetAttributes(attribute.String(key, strings.ToValidUTF8(value, "\uFFFD")))
		}
	}
	if outcome.Tool != "" {
		s.span.SetName(s.method + " " + strings.ToValidUTF8(outcome.Tool, "\uFFFD"))
	}
	set("gen_ai.tool.name", outcome.Tool)
	set("bridge.server", outcome.Server)
	set("bridge.decision", outcome.Decision)
	set("bridge.rule", outcome.Rule)
	set("bridge.outcome", outcome.Result)
	if outcome.failed() {
		set("error.type", outcome.Result)
		s.span.SetStatus(codes.Error, outcome.Result)
	}
	s.span.End()
}
