package bridge

import (
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Omission is a server whose items are missing from a list, and why.
type Omission struct {
	Server string
	Cause  error
	// isCallersOwn is set where the server may well work for others.
	isCallersOwn bool
}

// Omissions are all those of one list.
type Omissions []Omission

// JSON encodes them as a list of {"server", "code", "detail"}. It is nil if there are none.
func (all Omissions) JSON() []byte {
	if len(all) == 0 {
		return nil
	}
	var items [][]byte
	for _, omission := range all {
		cause := fault.From(omission.Cause)
		items = append(items, rawjson.Build(
			rawjson.Text("server", omission.Server), rawjson.Text("code", string(cause.Code)), rawjson.Text("detail", cause.Detail)))
	}
	return rawjson.Array(items)
}
