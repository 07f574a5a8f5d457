package calls

import (
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
)

// maxEventResult is the largest result that goes into an event. A larger one is linked to.
const maxEventResult = 1 << 20

// Progress reports an MCP progress notification.
func (c *Call) Progress(params rawjson.Object) {
	fraction := []byte("null")
	current, _ := rawjson.Number(params.Get("progress"))
	if total, _ := rawjson.Number(params.Get("total")); total > 0 {
		fraction = rawjson.Marshal(min(1, max(0, current/total)))
	}
	progress := rawjson.Object{
		rawjson.Field("progress", fraction), rawjson.Field("current", orNull(params.Get("progress"))),
		rawjson.Field("total", orNull(params.Get("total"))), rawjson.Field("message", orNull(params.Get("message"))),
	}
	c.publish("progress", append(rawjson.Object{rawjson.Text("operation", c.origin.Tool)}, progress...)...)
	c.change(func() { c.progress = progress.Bytes() })
}

// Log reports an MCP log line.
func (c *Call) Log(params rawjson.Object) {
	c.publish("log", rawjson.Field("level", params.Get("level")), rawjson.Field("logger", params.Get("logger")), rawjson.Field("data", params.Get("data")))
}

// Finish reports the outcome.
func (c *Call) Finish(result mcp.Result, err error) {
	if c.givenUp() {
		c.end(Failed, mcp.Result{}, nodeDied(), nodeDied().Problem())
		return
	}
	failure, status := fault.OfTool(result), Completed
	if err != nil {
		failure = fault.From(err)
	}
	var problem rawjson.Object
	if failure != nil {
		if problem, status = failure.Problem().Without("result"), Failed; failure.Code == fault.Cancelled {
			status = Cancelled
		}
	}
	c.end(status, result, err, problem)

	outcome := rawjson.Field("result", result.Raw)
	if len(result.Raw) > maxEventResult {
		outcome = rawjson.Text("result_url", c.URL())
	}
	switch {
	case failure != nil:
		c.publish("error", append(problem, outcome)...)
	case result.Type() == mcp.TypeInputRequired: // a stateless client answers by itself, in a new call
		c.publish("input_required", rawjson.Field("requests", result.Fields.Get("inputRequests")))
	default:
		c.publish("tool_result", outcome, rawjson.Field("media", c.media))
	}
}

func (c *Call) end(status Status, result mcp.Result, err error, problem rawjson.Object) {
	r, media := c.registry, c.listMedia(result)
	rejected := true
	select {
	case <-c.admitted:
		rejected = false
	default:
	}
	// Nothing ran, so the key must not stand in the way of another try.
	if rejected || fault.Is(err, fault.ServerUnavailable) {
		r.release(c)
	}
	c.change(func() {
		c.status, c.result, c.err, c.media = status, result, err, media
		if problem != nil {
			c.problem = problem.Bytes()
		}
		if c.origin.Detached {
			r.detached--
			r.detachedBytes -= c.origin.Bytes
		}
		c.size = len(result.Raw) + len(c.problem) + len(c.progress) + len(media)
		switch {
		case rejected:
			c.rejected = true
			r.forget(c)
		case c.origin.Detached || media != nil || len(result.Raw) > maxEventResult:
			r.shelve(c, r.wanted)
		default:
			r.shelve(c, r.incidental)
		}
	})
	c.saveChange()
	c.Admit()
	c.cancel(nil)
}

// URL is where the call's document is.
func (c *Call) URL() string { return c.registry.options.BaseURL + "/calls/" + c.ID }

func (c *Call) publish(eventType string, fields ...rawjson.Member) {
	if c.origin.Connection != "" {
		data := append(rawjson.Object{rawjson.Text("call_id", c.ID), rawjson.Text("tool", c.origin.Tool)}, fields...)
		c.registry.options.Events.Publish(c.origin.Owner, c.origin.Connection, eventType, data.Bytes())
	}
}
