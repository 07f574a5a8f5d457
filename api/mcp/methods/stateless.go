package methods

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// ReadContext takes a stateless request's client from its _meta. CheckRevision must follow.
func (r *Request) ReadContext() *jsonrpc.Error {
	client := upstream.Client{Capabilities: r.meta.Get(mcp.MetaCapabilities), Info: r.meta.Get(mcp.MetaClientInfo)}
	client.LogLevel = r.meta.Text(mcp.MetaLogLevel)
	switch {
	case !rawjson.IsString(r.meta.Get(mcp.MetaRevision)):
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams,
			"params._meta needs the string %q; a client of an earlier revision starts with initialize", mcp.MetaRevision)
	case !rawjson.IsObject(client.Capabilities):
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params._meta needs the object %q", mcp.MetaCapabilities)
	case client.Info != nil && !rawjson.IsObject(client.Info):
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%q must be an object", mcp.MetaClientInfo)
	case r.meta.Get(mcp.MetaLogLevel) != nil && mcp.LogRank(client.LogLevel) < 0:
		return unknownLogLevel(client.LogLevel)
	case r.ID == nil:
		return jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a request needs an id")
	}
	r.Caller.Client, r.Caller.Revision = client, r.meta.Text(mcp.MetaRevision)
	return nil
}

// CheckRevision refuses a revision that the bridge does not speak without a handshake.
func (r *Request) CheckRevision() *jsonrpc.Error {
	if r.Caller.Stateless() {
		return nil
	}
	refusal := jsonrpc.Errorf(mcp.CodeUnsupportedRevision,
		"unsupported protocol version %.40q: use %s, or an earlier one through initialize", r.Caller.Revision, mcp.Stateless)
	refusal.Data = rawjson.Build(rawjson.Field("supported", rawjson.Marshal(mcp.Revisions())), rawjson.Text("requested", r.Caller.Revision))
	return refusal
}

func unknownLogLevel(level string) *jsonrpc.Error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidParams,
		"%.40q is not a log level: use debug, info, notice, warning, error, critical, alert or emergency", level)
}

func (s *Server) handleStateless(ctx context.Context, r *Request) Reply {
	var result mcp.Result
	var err error
	switch {
	case r.isAboutTasks() && !mcp.Declares(r.Caller.Client.Capabilities, "extensions", mcp.TasksExtension):
		err = mcp.MissingCapabilityError([]byte(`{"extensions":{"` + mcp.TasksExtension + `":{}}}`))
	case r.Method == mcp.Discover:
		result = s.discover(ctx, r)
	case r.Method == mcp.Listen:
		result, err = s.listen(ctx, r)
	case r.Method == mcp.UpdateTask:
		result, err = s.named(ctx, r, "taskId")
	default:
		result, err = s.dispatch(ctx, r)
	}
	if err == nil {
		return s.complete(r, result)
	}
	reply := failure(r, err)
	switch {
	case reply.Result != nil:
		return s.complete(r, mcp.NewResult(reply.Result))
	case reply.Error == nil || reply.Status != 0:
	case reply.Error.Code == jsonrpc.CodeMethodNotFound && r.Method != mcp.CallTool:
		reply.Status = http.StatusNotFound
	case reply.Error.Code == mcp.CodeMissingCapability || reply.Error.Code == mcp.CodeHeaderMismatch:
		reply.Status = http.StatusBadRequest
	}
	return reply
}

func (r *Request) isAboutTasks() bool {
	return r.Method == mcp.GetTask || r.Method == mcp.UpdateTask || r.Method == mcp.CancelTask ||
		r.Method == mcp.Listen && rawjson.Get(r.params.Get("notifications"), upstream.TaskFilter) != nil
}

func (s *Server) discover(ctx context.Context, r *Request) mcp.Result {
	description := describe(ctx, s.app.Directory, &r.Caller)
	return mcp.NewResult(rawjson.Build(
		rawjson.Field("supportedVersions", rawjson.Marshal(mcp.Revisions())), rawjson.Field("capabilities", description.Capabilities),
		instructions(description.Instructions), rawjson.Field("_meta", signature(description.Info)),
	))
}

func instructions(text string) rawjson.Member {
	if text == "" {
		return rawjson.Member{}
	}
	return rawjson.Text("instructions", text)
}

func signature(info []byte) []byte { return rawjson.Build(rawjson.Field(mcp.MetaServerInfo, info)) }

// complete adds what a stateless result must have and an older server's lacks, in front of that result's own bytes.
func (s *Server) complete(r *Request, result mcp.Result) Reply {
	var added rawjson.Object
	supply := func(name string, value []byte) {
		if result.Fields.Get(name) == nil {
			added = append(added, rawjson.Field(name, value))
		}
	}
	_, isList := listedBy[r.Method]
	isRead := slices.Contains([]string{mcp.ReadResource, mcp.ListSkills, mcp.GetSkill, mcp.ReadDirectory}, r.Method)
	if (isList || isRead || r.Method == mcp.Discover) && result.Type() != mcp.TypeInputRequired {
		// What a server shares with all of its callers is still not for those whom the bridge keeps out.
		private := s.app.Directory.Routing().IsPrivate(&r.Caller)
		scope := []byte(`"public"`)
		if private || isRead {
			scope = []byte(`"private"`)
		}
		if private && result.Fields.Text("cacheScope") == "public" {
			result = mcp.NewResult(result.Fields.With("cacheScope", scope).Bytes())
		}
		supply("cacheScope", scope)
		supply("ttlMs", []byte("0")) // a reload or a server may change any list at any time
	}
	supply("resultType", []byte(`"complete"`))
	supply("_meta", signature(mcp.Identity()))
	if len(added) == 0 {
		return Reply{Result: result.Raw}
	}
	head := added.AppendMembers([]byte("{"))
	if len(result.Fields) > 0 {
		head = append(head, ',')
	}
	return Reply{Head: head, Result: bytes.TrimPrefix(result.Raw, []byte("{"))}
}
