package rest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
)

func TestOneKeysUsersLeaveBackgroundCallsForOthers(t *testing.T) {
	for _, terms := range []string{`"roles": ["service"]`, `"roles": ["service"], "org": "a"`} {
		run(t, "", "maxInflight: 64", func(r *rig) {
			fill := func(client apitest.Client) (started int) {
				for client.Do("POST", "/tools/b__blocks", "{}", background).Status() == 202 {
					started++
				}
				return started
			}
			service, taken := r.key(terms), 0
			for user := range 7 {
				taken += fill(r.As(service, fmt.Sprint("X-On-Behalf-Of-User-Id: ", user)))
			}
			equal(t, "the key's users", taken, 60)
			equal(t, "another organisation", fill(r.As(r.key(`"org": "b"`))), 3)
		})
	}
}

func TestADeletionEndsWhatHasOutlastedACollection(t *testing.T) {
	run(t, "", "", func(r *rig) {
		const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}`
		const accept = "Accept: application/json, text/event-stream"
		ann := r.As(r.key(`"roles": ["service"]`), "X-On-Behalf-Of-User-Id: ann")
		session := "Mcp-Session-Id: " + ann.Do("POST", "/mcp", initialize, accept).Want(200).Header("Mcp-Session-Id")
		ping := func() *apitest.Reply {
			return ann.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":2,"method":"ping"}`, accept, session)
		}
		synctest.Wait()
		runtime.GC()
		time.Sleep(6 * time.Minute) // unused contexts have been swept by then
		ping().Want(200)
		r.admin().Do("DELETE", "/v1/users/ann", "").Want(200)
		synctest.Wait()
		ping().Want(404)
	})
}

func TestALargeReplyArrivesWholeOnTheOlderTransport(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann, text := r.ann(""), strings.Repeat("x", 200_000)
		stream := ann.Open("GET", "/sse", "")
		defer stream.Leave()
		_, endpoint, _ := strings.Cut(strings.TrimSpace(stream.Body()), "data: ")
		ann.Do("POST", endpoint, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`).Want(202)
		call := `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"b__echo","arguments":{"text":%q}}}`
		ann.Do("POST", endpoint, "["+fmt.Sprintf(call, 2, text)+","+fmt.Sprintf(call, 3, text)+"]").Want(202)
		synctest.Wait()
		equal(t, "whole replies", strings.Count(stream.Body(), text), 2)
	})
}
