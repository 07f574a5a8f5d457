package jobs

import (
	"strings"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Status is where a job stands.
type Status string

// The statuses of a job.
const (
	Running       Status = "running"
	InputRequired Status = "input_required"
	Completed     Status = "completed"
	Failed        Status = "failed"
	Cancelled     Status = "cancelled"
)

// Ended reports whether the status is a last one.
func (s Status) Ended() bool { return s != Running && s != InputRequired }

// Origin says whose a job is, and how it was made.
type Origin struct {
	Owner string
	// Group is that of the owner's share.Claimant.
	Group string `json:",omitzero"`
	// Grant lets a media URL stand for the owner's credential. It is empty in a Record.
	Grant      string
	Connection string
	RequestID  string `json:",omitzero"`
	Tool       string
	Terms      bridge.Terms `json:",omitzero"`
	// Detached is set for a job that outlives its request, and Bytes is what its arguments then hold.
	Detached bool
	Bytes    int
}

// terms has at least the tool, for a record that was stored without any.
func (o *Origin) terms() bridge.Terms {
	if o.Terms != "" {
		return o.Terms
	}
	return bridge.TermsOfTool(o.Tool)
}

func originOf(call *bridge.Call, terms bridge.Terms, detached bool) Origin {
	return Origin{
		Owner: call.Principal.Owner(), Group: call.Principal.Claimant().Group, Grant: call.Principal.Grant, Connection: call.Connection,
		Tool:      strings.Clone(call.Name[:min(len(call.Name), bridge.MaxNameLength)]),
		RequestID: call.RequestID(), Terms: terms, Detached: detached, Bytes: call.Params.Size(),
	}
}

// Record is a job at one moment. Its JSON is a stored format.
type Record struct {
	ID string
	Origin
	Began    time.Time
	Status   Status
	Version  int64
	Progress rawjson.Raw `json:",omitzero"`
	Requests rawjson.Raw `json:",omitzero"`
	Problem  rawjson.Raw `json:",omitzero"`
	Media    rawjson.Raw `json:",omitzero"`
	// Files are those that appeared or changed while it ran. MoreFiles says that there are others.
	Files     rawjson.Raw `json:",omitzero"`
	MoreFiles bool        `json:",omitzero"`
	// Arguments are kept only for a tool that has a view, which is shown them.
	Arguments rawjson.Raw `json:",omitzero"`
	// KeyedServer is the call's server, if that takes the caller's own keys.
	KeyedServer string `json:",omitzero"`
	// ServerRestarted is what Sink.Restarted was told.
	ServerRestarted string `json:",omitzero"`
	Key             *Key   `json:",omitzero"`
	// Unsent is set for a job that is known to have reached no server.
	Unsent bool   `json:",omitzero"`
	Result []byte `json:"-"`
	// Orphaned is set by the archive once the job has been settled as an orphan.
	Orphaned bool `json:"-"`

	// result and err are what the call returned.
	result     mcp.Result
	err        error
	mayHaveRun bool
}

// end writes down what the call returned. A tool's own failure is a result, and a problem too.
func (r *Record) end(result mcp.Result, err error) {
	r.Result, r.result, r.err = result.Raw, result, err
	failure := fault.OfTool(result)
	if err != nil {
		failure = fault.From(err)
	}
	r.Status = Completed
	if failure != nil {
		r.Status, r.Problem = Failed, append(failure.Problem().Without("result"), textIfAny("request_id", r.RequestID)).Bytes()
	}
	if fault.Is(err, fault.Cancelled) {
		r.Status = Cancelled
	}
}

func nodeDied() error {
	return fault.New(fault.ServerFailed,
		"the bridge that ran this call has died or been stopped; the tool may have run in part or in whole")
}

func nodeDiedFirst() error {
	return fault.New(fault.ServerUnavailable, "the bridge died or was stopped before this call reached its server, so it did not run")
}

// failAsOrphan ends the record of a job whose node has died, with a version past any that the node gave out unsaved.
func (r *Record) failAsOrphan() {
	if r.Status.Ended() {
		return
	}
	// Until it is settled as an orphan, its node may be alive and send it yet.
	r.mayHaveRun = !r.Unsent || !r.Orphaned
	cause := nodeDiedFirst()
	if r.mayHaveRun {
		cause = nodeDied()
	}
	r.end(mcp.Result{}, cause)
	r.Version += 1 << 32
	r.Requests = nil
}

// revive fills in what the call returned, for a record that comes from the archive.
func (r *Record) revive() {
	r.result = mcp.NewResult(r.Result)
	if r.Result == nil && r.Problem != nil {
		problem := rawjson.Split(r.Problem)
		r.err = fault.New(fault.Code(problem.Text("code")), "%s", problem.Text("detail"))
	}
}

// summary is the document less the result. For an admin's list it says whose the job is, and of what was said in it only why it failed.
func (r *Record) summary(forAdmin bool) []byte {
	if !forAdmin {
		return r.document().Without("result", "arguments", "files", "more_files").Bytes()
	}
	outline := Record{ID: r.ID, Origin: r.Origin, Status: r.Status, Version: r.Version}
	if r.Problem != nil {
		outline.Problem = rawjson.Split(r.Problem).Without("requests", "errors", "error").Bytes()
	}
	return outline.document().Without("result").With("principal", rawjson.Quote(auth.LabelOf(r.Owner))).Bytes()
}

func (r *Record) document() rawjson.Object {
	return rawjson.Object{
		rawjson.Text("id", r.ID), rawjson.Text("tool", r.Tool),
		rawjson.Text("status", string(r.Status)), rawjson.Field("version", rawjson.Int(r.Version)),
		fieldOr("progress", r.Progress, "null"), fieldOr("requests", r.Requests, "null"),
		fieldOr("result", r.Result, "null"), fieldOr("error", r.Problem, "null"), fieldOr("media", r.Media, "[]"),
		fieldOr("files", r.Files, "[]"), r.moreFilesMember(), rawjson.Field("arguments", r.Arguments), r.restartMember(),
		textIfAny("keyed_server", r.KeyedServer),
	}
}

func (r *Record) moreFilesMember() rawjson.Member {
	if !r.MoreFiles {
		return rawjson.Member{}
	}
	return rawjson.Field("more_files", []byte("true"))
}

func (r *Record) restartMember() rawjson.Member {
	return textIfAny("server_restarted", r.ServerRestarted)
}

func textIfAny(name, text string) rawjson.Member {
	if text == "" {
		return rawjson.Member{}
	}
	return rawjson.Text(name, text)
}

func fieldOr(name string, value []byte, absent string) rawjson.Member {
	if value == nil {
		value = []byte(absent)
	}
	return rawjson.Field(name, value)
}
