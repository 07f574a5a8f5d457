// Package jsonrpc reads and writes JSON-RPC 2.0 envelopes, leaving their contents raw.
package jsonrpc

import (
	"errors"
	"slices"

	"mcpbridge/bridge/wire/rawjson"
)

// Message is a request, a notification or a response. Its fields share memory with the text it came from.
type Message struct {
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  []byte
}

// IsResponse reports whether the message answers a request.
func (m *Message) IsResponse() bool { return m.Method == "" }

// Parse reads an envelope from valid JSON. With an error, ID is still set if it was usable.
func Parse(text []byte) (Message, error) {
	var m Message
	var version, method []byte
	for name, value := range rawjson.Members(text) {
		switch name {
		case "jsonrpc":
			version = value
		case "id":
			m.ID = value
		case "method":
			method = value
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			m.Error = value
		}
	}
	m.Method = rawjson.String(method)
	if rawjson.Absent(m.Params) {
		m.Params = nil
	}
	if rawjson.Absent(m.Error) {
		m.Error = nil
	}
	if rawjson.Absent(m.ID) {
		m.ID = nil
	} else if !rawjson.IsString(m.ID) && !rawjson.IsNumber(m.ID) {
		m.ID = nil
		return m, errors.New(`"id" must be a string or a number`)
	}
	switch {
	case version != nil && string(version) != `"2.0"`:
		return m, errors.New(`"jsonrpc" must be "2.0"`)
	case m.Method == "" && (method != nil || m.Result == nil && m.Error == nil):
		return m, errors.New(`a JSON-RPC request is an object with a "method" string`)
	case m.Params != nil && !rawjson.IsObject(m.Params):
		return m, errors.New(`"params" must be an object`)
	}
	return m, nil
}

// Request encodes a request, or a notification when id is nil.
func Request(id []byte, method string, params []byte) []byte {
	return rawjson.Build(rawjson.Text("jsonrpc", "2.0"), rawjson.Field("id", id),
		rawjson.Text("method", method), rawjson.Field("params", params))
}

// RequestHead encodes a request up to its params, with room for more bytes. A closing brace must follow those.
func RequestHead(id []byte, method string, more int) []byte {
	const frame = `{"jsonrpc":"2.0","id":,"method":"","params":`
	head := make([]byte, 0, len(frame)+len(id)+len(method)+more)
	head = append(append(head, `{"jsonrpc":"2.0","id":`...), id...)
	head = rawjson.AppendQuote(append(head, `,"method":`...), method)
	return append(head, `,"params":`...)
}

// AppendResultHead appends a successful response up to its result. A closing brace must follow that.
func AppendResultHead(dst, id []byte) []byte {
	dst = slices.Grow(dst, len(`{"jsonrpc":"2.0","id":,"result":`)+len(id))
	dst = append(dst, `{"jsonrpc":"2.0",`...)
	if id != nil {
		dst = append(append(append(dst, `"id":`...), id...), ',')
	}
	return append(dst, `"result":`...)
}

// Success encodes a successful response.
func Success(id, result []byte) []byte {
	return slices.Concat(AppendResultHead(nil, id), result, []byte("}"))
}

// Failure encodes an error response.
func Failure(id []byte, failure *Error) []byte {
	return rawjson.Build(rawjson.Text("jsonrpc", "2.0"), rawjson.Field("id", id), rawjson.Field("error", failure.Bytes()))
}
