package upstream

import (
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// usualMeta is room for the keys that the bridge adds.
const usualMeta = 6

// Request is what a caller wants of the server, free of any revision's wrapping.
type Request struct {
	Method string
	// Params holds all but _meta, and Meta the keys of _meta that the protocol does not define.
	Params rawjson.Object
	Meta   rawjson.Object
	// Progress asks the server to report progress.
	Progress bool
	Headers  map[string]string

	// Client is told to a stateless server with each request.
	Client Client
	// Conversation names the session or event connection. Calls of one conversation may hear each other's log lines.
	Conversation string
	// Subject is the tool, prompt or resource method that runs. It is empty
	// for a request that runs nothing, which hears no question and no log line.
	Subject string
	// Task is the server's id for the task whose questions this request takes.
	Task string
}

// Client describes the caller.
type Client struct {
	Capabilities []byte
	Info         []byte
	// LogLevel is the least level that the caller wants; "" wants none.
	LogLevel string
}

// encode writes the request for the server's revision. The id doubles as the progress token, so callers' tokens never clash.
func (r *Request) encode(id uint64, server *Peer, identity []byte) []byte {
	rawID := rawjson.Int(int64(id))
	meta := append(make(rawjson.Object, 0, usualMeta), r.Meta...)
	if r.Progress {
		meta = append(meta, rawjson.Field(mcp.MetaProgress, rawID))
	}
	// server/discover is sent before the revision is known, and only the stateless one has it.
	if server.Stateless() || r.Method == mcp.Discover {
		meta = append(meta, r.Client.statelessMeta(identity)...)
	}
	// The arguments may be large, so they are copied once.
	text := jsonrpc.RequestHead(rawID, r.Method, r.Params.Size()+meta.Size()+len(`"_meta":}`))
	text = r.Params.AppendMembers(append(text, '{'))
	if len(meta) > 0 {
		text = append(rawjson.AppendName(text, "_meta"), '{')
		text = append(meta.AppendMembers(text), '}')
	}
	return append(text, "}}"...)
}

func (c Client) statelessMeta(identity []byte) rawjson.Object {
	if c.Capabilities == nil {
		c.Capabilities = []byte(mcp.SilentCapabilities)
	}
	if c.Info == nil {
		c.Info = identity
	}
	meta := rawjson.Object{
		rawjson.Text(mcp.MetaRevision, mcp.Stateless),
		rawjson.Field(mcp.MetaCapabilities, c.Capabilities),
		rawjson.Field(mcp.MetaClientInfo, c.Info),
	}
	if c.LogLevel != "" {
		meta = append(meta, rawjson.Text(mcp.MetaLogLevel, c.LogLevel))
	}
	return meta
}
