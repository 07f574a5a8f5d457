package calls

import (
	"container/list"
	"time"

	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
)

// maxEventResult is the largest result that goes into an event. A larger one is linked to.
const maxEventResult = 1 << 20

// Status is where a call stands.
type Status string

// The statuses of a call.
const (
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Call is one followed call.
type Call struct {
	ID string

	registry   *Registry
	owner      string
	connection string
	tool       string

	// The rest is guarded by registry.mu.
	status   Status
	progress []byte
	result   []byte
	problem  []byte
	size     int
	place    *list.Element
	expiry   *time.Timer
}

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
	c.registry.mu.Lock()
	c.progress = progress.Bytes()
	c.registry.mu.Unlock()
	c.publish("progress", append(rawjson.Object{rawjson.Text("operation", c.tool)}, progress...)...)
}

// Log reports an MCP log line.
func (c *Call) Log(params rawjson.Object) {
	c.publish("log", rawjson.Field("level", params.Get("level")), rawjson.Field("logger", params.Get("logger")), rawjson.Field("data", params.Get("data")))
}

// Finish reports the outcome.
func (c *Call) Finish(result mcp.Result, err error) {
	failure, status := fault.OfTool(result), Completed
	if err != nil {
		failure = fault.From(err)
	}
	if failure != nil {
		if status = Failed; failure.Code == fault.Cancelled {
			status = Cancelled
		}
	}
	c.registry.mu.Lock()
	c.status, c.result = status, result.Raw
	if failure != nil {
		c.problem = failure.Problem().Without("result").Bytes()
	}
	c.size = len(c.result) + len(c.problem) + len(c.progress)
	if len(result.Raw) > maxEventResult {
		c.registry.keep(c)
	} else {
		delete(c.registry.calls, c.ID)
	}
	c.registry.mu.Unlock()

	outcome := rawjson.Field("result", result.Raw)
	if len(result.Raw) > maxEventResult {
		outcome = rawjson.Text("result_url", c.registry.baseURL+"/calls/"+c.ID)
	}
	if failure == nil {
		c.publish("tool_result", outcome)
	} else {
		c.publish("error", append(failure.Problem().Without("result"), outcome)...)
	}
}

// Document encodes the call as /calls/{id} gives it.
func (c *Call) Document() []byte {
	c.registry.mu.Lock()
	document := rawjson.Object{
		rawjson.Text("id", c.ID), rawjson.Text("tool", c.tool), rawjson.Text("status", string(c.status)),
		rawjson.Field("progress", orNull(c.progress)), rawjson.Field("result", orNull(c.result)), rawjson.Field("error", orNull(c.problem)),
	}
	c.registry.mu.Unlock()
	return document.Bytes()
}

func (c *Call) publish(eventType string, fields ...rawjson.Member) {
	data := append(rawjson.Object{rawjson.Text("call_id", c.ID), rawjson.Text("tool", c.tool)}, fields...)
	c.registry.events.Publish(c.owner, c.connection, eventType, data.Bytes())
}

func orNull(value []byte) []byte {
	if value == nil {
		return []byte("null")
	}
	return value
}
