// Command slowstart is an MCP server that costs about a tenth of a Node server's start, so that two cores can serve a crowd of them.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

const startTakes = 25 * time.Millisecond

var replies = map[string]string{
	"initialize": `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"slowstart","version":"1"}}`,
	"tools/list": `"result":{"tools":[{"name":"work","inputSchema":{"type":"object"}}]}`,
	"tools/call": `"result":{"content":[{"type":"text","text":"done"}]}`,
	"ping":       `"result":{}`,
}

func main() {
	for began := time.Now(); time.Since(began) < startTakes; {
		continue // it must compute, since early starts wait for idle cores
	}
	for input := json.NewDecoder(os.Stdin); ; {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if input.Decode(&request) != nil {
			return
		}
		reply, isKnown := replies[request.Method]
		if !isKnown {
			reply = `"error":{"code":-32601,"message":"unknown method"}`
		}
		if request.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, reply)
		}
	}
}
