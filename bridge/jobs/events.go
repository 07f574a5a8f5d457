package jobs

import (
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// maxEventResult is the largest result that goes into an event. A larger one is linked to.
const maxEventResult = 1 << 20

// Publisher puts an event on a principal's stream.
type Publisher interface {
	PublishLabeled(key sse.Key, label, eventType string, data []byte)
}

// Watcher is a Sink that also takes its own job's events, apart from the ending. Its job can therefore ask questions.
type Watcher interface {
	Event(job *Job, eventType string, data []byte)
}

// events tells a job's watcher and its event stream, if it has them, what the job does.
type events struct{ publisher Publisher }

func (e events) publish(job *Job, eventType string, fields ...rawjson.Member) {
	defer fault.Recover(nil)
	if job.watcher != nil {
		job.watcher.Event(job, eventType, job.event(fields...))
	}
	if job.origin.Connection != "" {
		e.toStream(job, eventType, job.event(fields...))
	}
}

func (e events) publishEnding(job *Job) {
	defer fault.Recover(nil)
	if job.origin.Connection != "" {
		eventType, data := job.Ending(maxEventResult)
		e.toStream(job, eventType, data)
	}
}

func (e events) toStream(job *Job, eventType string, data []byte) {
	e.publisher.PublishLabeled(sse.Key{Owner: job.origin.Owner, ID: job.origin.Connection}, string(job.origin.Terms), eventType, data)
}

func (j *Job) event(fields ...rawjson.Member) []byte {
	return append(rawjson.Object{rawjson.Text("call_id", j.ID), rawjson.Text("tool", j.origin.Tool)}, fields...).Bytes()
}

// Ending is the last event of a job that has ended. It links to a result that is over maxResult bytes.
func (j *Job) Ending(maxResult int) (eventType string, data []byte) {
	ending := j.record()
	result := rawjson.Field("result", ending.Result)
	if len(ending.Result) > maxResult {
		result = rawjson.Text("result_url", j.URL())
	}
	switch {
	case ending.Problem != nil:
		return "error", j.event(append(rawjson.Split(ending.Problem), result, ending.restartMember())...)
	case ending.result.Type() == mcp.TypeInputRequired: // a stateless client answers by itself, in a new call
		return "input_required", j.event(rawjson.Field("requests", ending.result.Fields.Get("inputRequests")))
	}
	// It has no files, since a stream's reader may have a credential that cannot read them.
	return "tool_result", j.event(result, rawjson.Field("media", ending.Media), ending.restartMember())
}
