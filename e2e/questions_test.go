package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

const mcpMeta = "io.modelcontextprotocol/"

// libraryServer is the settings of the fault server as a library. One named "new…" speaks 2026-07-28, and the others shake hands.
func libraryServer(t testing.TB, name string, keys M, flags ...string) M {
	t.Helper()
	if strings.HasPrefix(name, "new") {
		flags = append(flags, "-stateless")
	}
	return h.Server(h.Fault(t, append(flags, "-library", name)...), keys)
}

// serveLibrary starts a bridge with one library, "old", whose tools have no prefix.
func serveLibrary(t *testing.T, settings, keys M, flags ...string) *h.Bridge {
	t.Helper()
	server := libraryServer(t, "old", keys, flags...)
	server["prefix"] = ""
	all := M{"mcpServers": M{"old": server}}
	maps.Copy(all, settings)
	return h.Serve(t, all)
}

// peer2026 is a stateless client.
type peer2026 struct {
	*h.Client
	capabilities M
	logLevel     string
}

func (p peer2026) request(method string, params M) (message M, headers []string) {
	meta := M{mcpMeta + "protocolVersion": "2026-07-28", mcpMeta + "clientCapabilities": M{}, "progressToken": "p"}
	if p.capabilities != nil {
		meta[mcpMeta+"clientCapabilities"] = p.capabilities
	}
	if p.logLevel != "" {
		meta[mcpMeta+"logLevel"] = p.logLevel
	}
	all := M{"_meta": meta}
	maps.Copy(all, params)
	headers = []string{h.AcceptMCP, "MCP-Protocol-Version: 2026-07-28", "Mcp-Method: " + method}
	for _, key := range []string{"name", "uri", "taskId"} {
		if name, ok := params[key].(string); ok {
			headers = append(headers, "Mcp-Name: "+name)
		}
	}
	return h.Message(1, method, all), headers
}

func (p peer2026) send(method string, params M) *h.Reply {
	message, headers := p.request(method, params)
	return p.Post("/mcp", message, headers...)
}

func toolParams(name, text string) M { return M{"name": name, "arguments": M{"text": text}} }

func acceptedWith(answer string) M { return M{"action": "accept", "content": M{"answer": answer}} }

func retryParams(params M, asked *h.Reply, answer string) M {
	var requests M
	asked.Decode("result.inputRequests", &requests)
	for key := range requests {
		requests[key] = acceptedWith(answer)
	}
	retry := M{"requestState": asked.Str("result.requestState"), "inputResponses": requests}
	maps.Copy(retry, params)
	return retry
}

// askAndAnswer calls the ask tool, answers with its own text, and gives all that it heard and the last message.
func askAndAnswer(t *testing.T, c *h.Client, stateless bool, text string) (heard string, last h.Value) {
	t.Helper()
	if stateless {
		peer, params := peer2026{c, M{"elicitation": M{}}, "debug"}, toolParams("ask", text)
		reply := peer.send("tools/call", params)
		heard = reply.Body
		if reply.At("result.inputRequests").Exists() {
			// The sealed state is random text, and could look like anything.
			heard = strings.ReplaceAll(heard, reply.Str("result.requestState"), "")
			reply = peer.send("tools/call", retryParams(params, reply, text))
			heard += reply.Body
		}
		return heard, reply.Value
	}
	s := c.SessionAt("/mcp", "2025-11-25", M{"elicitation": M{}})
	stream := s.Stream("POST", "/mcp", h.ToolCall(1, "ask", M{"text": text}, "p"))
	for {
		event := stream.Next()
		heard += event.Raw
		if !event.At("method").Exists() {
			return heard, event.Value
		}
		if event.Str("method") == "elicitation/create" {
			s.Post("/mcp", `{"jsonrpc":"2.0","id":`+event.At("id").Raw+`,"result":`+h.JSON(t, acceptedWith(text))+`}`).Want(202)
		}
	}
}

func wantOnlyOwnMark(t *testing.T, heard, own string) {
	t.Helper()
	h.Contains(t, heard, `"message":"`+own+`"`)
	for _, mark := range regexp.MustCompile(`mark-\w+-\d+`).FindAllString(heard, -1) {
		if mark != own {
			t.Fatalf("%s heard of %s: %s", own, mark, heard)
		}
	}
}

func TestTwentyCallersNeverHearEachOthersQuestions(t *testing.T) {
	t.Parallel()
	b := serveLibrary(t, nil, nil)
	round := func(name string, mustFinish bool) {
		var askers, others sync.WaitGroup
		done := make(chan struct{})
		for i := range 3 {
			mark := fmt.Sprintf("mark-ordinary%s-%d", name, i)
			others.Go(func() {
				t.Run(mark, func(t *testing.T) {
					s := b.In(t).SessionAt("/mcp", "2025-11-25", M{"elicitation": M{}})
					for {
						reply := s.Post("/mcp", h.ToolCall(1, "chat", M{"text": mark, "ms": 40 + 30*i}, "p")).Says(mark)
						wantOnlyOwnMark(t, reply.Body, mark)
						select {
						case <-done:
							return
						default:
						}
					}
				})
			})
		}
		for i := range 20 {
			mark := fmt.Sprintf("mark-%s-%d", name, i)
			askers.Go(func() {
				t.Run(mark, func(t *testing.T) {
					heard, last := askAndAnswer(t, b.In(t), i%2 == 0, mark)
					wantOnlyOwnMark(t, heard, mark)
					if text := last.Str("result.content.0.text"); !mustFinish && last.At("result.isError").Exists() {
						h.Contains(t, text, "cannot tell whose question")
					} else {
						h.Parse(t, text).Is("", acceptedWith(mark))
					}
				})
			})
		}
		askers.Wait()
		close(done)
		others.Wait()
	}
	round("first", false)
	round("known", true)
	for _, stateless := range []bool{false, true} {
		heard, _ := askAndAnswer(t, b.Client, stateless, "alone")
		h.Contains(t, heard, "notifications/progress", "notifications/message", "elicitation/create")
	}
}

func TestRequestStateWorksOnceForOnePrincipalAndRequest(t *testing.T) {
	t.Parallel()
	b := serveLibrary(t, M{"auth": M{"token": userToken, "adminToken": adminToken}}, nil)
	user, admin := peer2026{b.As(userToken), M{"elicitation": M{}}, ""}, peer2026{b.As(adminToken), M{"elicitation": M{}}, ""}
	params := toolParams("ask", "why")
	asked := user.send("tools/call", params)
	admin.send("tools/call", retryParams(params, asked, "theirs")).Is("error.code", -32602)
	user.send("tools/call", retryParams(toolParams("ask", "other"), asked, "changed")).Is("error.code", -32602)
	h.Contains(t, user.send("tools/call", retryParams(params, asked, "mine")).Text(), "mine")
	user.send("tools/call", retryParams(params, asked, "again")).Is("error.code", -32602)
}

// gaugeOf is a metric's first sample.
func gaugeOf(t *testing.T, c *h.Client, name string) int {
	t.Helper()
	sample := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\S+)$`).
		FindStringSubmatch(c.Get("/metrics?format=prometheus").Want(200).Body)
	if sample == nil {
		t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(sample[1], 64)
	h.Check(t, err)
	return int(value)
}

// abandonedWeight is what each abandoned thing carries, so that a thousand kept ones stand far above the heap's noise.
const abandonedWeight = 24 << 10

// markFootprint gives a function that waits until the bridge's goroutines and heap are back at today's.
func markFootprint(t *testing.T, c *h.Client) (waitForReturn func()) {
	t.Helper()
	goroutines, heap := gaugeOf(t, c, "go_goroutines"), gaugeOf(t, c, "go_memstats_heap_alloc_bytes")
	return func() {
		t.Helper()
		h.Eventually(t, "the goroutines to end", func() bool { return gaugeOf(t, c, "go_goroutines") <= goroutines+10 })
		h.Eventually(t, "the memory to be freed", func() bool {
			// Only garbage makes the collector run.
			c.RPC("ping", M{"garbage": strings.Repeat("x", 1<<20)})
			return gaugeOf(t, c, "go_memstats_heap_alloc_bytes") <= heap+1000*abandonedWeight/3
		})
	}
}

func TestAbandonedQuestionsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	pids := newPIDFile(t)
	b := serveLibrary(t, M{"inputTimeout": "1s"}, nil, "-pid-file", pids)
	waitForReturn := markFootprint(t, b.Client)
	// Each call waits for the question before it to expire, so there are few, and each weighs as much as many.
	const calls = 10
	peer := peer2026{b.With("X-Connection-Id: one"), M{"elicitation": M{}}, ""}
	params := M{"name": "ask", "arguments": M{"text": "why", "weight": strings.Repeat("x", abandonedWeight*1000/calls)}}
	var asked *h.Reply
	for range calls {
		asked = peer.send("tools/call", params)
		asked.Is("result.resultType", "input_required")
	}
	h.Eventually(t, "the questions to expire", func() bool { return gaugeOf(t, b.Client, "bridge_parked_calls") == 0 })
	peer.send("tools/call", retryParams(params, asked, "late")).Is("error.code", -32602)
	waitForReturn()
	wantEqual(t, "processes started", len(recordedPIDs(pids)), 1)
	heard, _ := askAndAnswer(t, b.Client, false, "next")
	h.Contains(t, heard, "elicitation/create")
}

func TestAParkedCallFinishesAfterItsServerIsRemoved(t *testing.T) {
	t.Parallel()
	config := h.Config(t, M{"mcpServers": M{"old": libraryServer(t, "old", nil)}})
	b := h.Start(t, "--config", config)
	peer, params := peer2026{b.Client, M{"elicitation": M{}}, ""}, toolParams("old__ask", "why")
	asked := peer.send("tools/call", params)
	h.Write(t, config, M{"mcpServers": M{"f": h.Server(h.Fault(t))}})
	b.Signal(syscall.SIGHUP)
	b.WaitLog("settings reloaded")
	h.Contains(t, peer.send("tools/call", retryParams(params, asked, "still")).Text(), "still")
}
