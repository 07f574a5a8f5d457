package exchange

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// maxRounds bounds how often one call's server may come back for more.
	maxRounds = 256
	// retryPause spaces the rounds of a server that only says "ask again".
	retryPause = 250 * time.Millisecond
)

// questions gets the caller's answers to what the server asks. A handshake server asks by a request of its own while
// the call runs; a stateless one ends a round with an input_required result.
type questions struct {
	exchange *exchange
	// count is how many a handshake server has asked, and open how many of those are with the caller now.
	count, open int
	// parked is the question that a stateless caller has been given, and missing what it lacked for one that was refused.
	parked  *upstream.Question
	missing []byte
	// done gets one value for each question, with an error if that ends the call.
	done    chan error
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// stop makes sure that nothing uses the caller's Sink after the call has returned.
func (q *questions) stop() {
	if q.cancel != nil {
		q.cancel()
		q.running.Wait()
	}
}

// latestKey names the latest question in inputRequests.
func (q *questions) latestKey() string { return "q" + strconv.Itoa(q.count) }

func (q *questions) roots() roots {
	if x := q.exchange; x.route.Server.Config.Roots != nil {
		return launch.Roots(x.route.Server.Config, x.call.ProcessOwner())
	}
	return nil
}

func inputRequest(key, method string, params []byte) rawjson.Member {
	return rawjson.Field(key, rawjson.Build(rawjson.Text("method", method), rawjson.Field("params", params)))
}

// relay puts a handshake server's request to the caller, while the call's progress goes on.
func (q *questions) relay(ctx context.Context, question *upstream.Question) error {
	call := q.exchange.call
	if missing := mcp.MissingCapability(call.Client.Capabilities, question.Method, question.Params); missing != nil {
		question.Refuse(jsonrpc.Errorf(jsonrpc.CodeMethodNotFound,
			"this caller cannot answer %s: it lacks the capability %s", question.Method, missing))
		q.missing = missing
	}
	if !question.IsOpen() {
		return nil
	}
	q.count++
	if call.Stateless() {
		q.parked = question
		return errPark
	}
	if q.done == nil {
		q.done = make(chan error)
		q.ctx, q.cancel = context.WithCancel(ctx)
	}
	q.open++
	key := q.latestKey()
	q.running.Go(func() {
		select {
		case q.done <- q.answer(question, key):
		case <-q.ctx.Done():
		}
	})
	return nil
}

func (q *questions) answer(question *upstream.Question, key string) (fatal error) {
	defer fault.Recover(&fatal)
	ctx, cancel := question.Context(q.ctx)
	defer cancel()
	answers, err := q.ask(ctx, rawjson.Object{inputRequest(key, question.Method, question.Params)})
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		question.Answer(answers.Get(key))
	case refused:
		question.Refuse(refusal)
	case ctx.Err() == nil:
		return err
	}
	return nil
}

func (q *questions) ask(ctx context.Context, requests rawjson.Object) (rawjson.Object, error) {
	limit := q.exchange.route.Settings.InputTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fault.New(fault.Timeout, "the tool's question got no answer within %s (inputTimeout)", limit))
	defer cancel()
	ctx, stop := context.WithDeadlineCause(ctx, q.exchange.deadline, q.exchange.route.Overdue())
	defer stop()
	return q.exchange.call.Sink.Ask(ctx, withoutBridgeMarks(requests))
}

// withoutBridgeMarks keeps a server from passing its question off as the bridge's own, such as an approval.
func withoutBridgeMarks(requests rawjson.Object) rawjson.Object {
	plain := slices.Clone(requests)
	for i, request := range plain {
		meta := rawjson.Split(rawjson.Get(request.Value, "params", "_meta"))
		isMark := func(member rawjson.Member) bool { return strings.HasPrefix(member.Name, "mcp-bridge/") }
		if slices.ContainsFunc(meta, isMark) {
			plain[i].Value = rawjson.Replace(request.Value, slices.DeleteFunc(meta, isMark).Bytes(), "params", "_meta")
		}
	}
	return plain
}

// areForRetry reports whether the caller gets an input_required result as it is, to answer it in a new request.
func (q *questions) areForRetry(result mcp.Result) bool {
	answered, rest := q.roots().answer(rawjson.Split(result.Fields.Get("inputRequests")))
	return q.exchange.call.Stateless() && (len(answered) == 0 || len(rest) > 0)
}

// passOn gives a stateless caller its server's input_required, less what the bridge will answer on the retry.
func (q *questions) passOn(result mcp.Result) mcp.Result {
	x := q.exchange
	answered, rest := q.roots().answer(rawjson.Split(result.Fields.Get("inputRequests")))
	state := requestState{Inner: result.Fields.Get("requestState")}
	for _, answer := range answered {
		state.Roots = append(state.Roots, answer.Name)
	}
	// In a cluster any state is wrapped, to bring the retry back to the process that may alone be able to read it.
	if state.Roots == nil && x.call.Granted == nil && (x.backend.states.node == "" || state.Inner == nil) {
		return result
	}
	return x.backend.states.inputRequired(x.call, x.route.Settings, rest, state)
}

// answerRound gets what an input_required result asks for, and puts it in the next request.
func (q *questions) answerRound(ctx context.Context, result mcp.Result, rounds int) error {
	x := q.exchange
	if x.isOverdue() {
		return x.timedOut()
	}
	if rounds > maxRounds {
		return fault.New(fault.ServerFailed, "server %q still wanted input after %d rounds", x.route.Server.Config.Name, maxRounds)
	}
	answers, err := q.gather(ctx, rawjson.Split(result.Fields.Get("inputRequests")))
	if err != nil {
		return err
	}
	x.request.Params = x.request.Params.Without("inputResponses").With("requestState", result.Fields.Get("requestState"))
	if len(answers) == 0 {
		return wait.Sleep(ctx, retryPause)
	}
	x.request.Params = x.request.Params.With("inputResponses", answers.Bytes())
	return nil
}

// gather returns an answer to each of a stateless server's requests.
func (q *questions) gather(ctx context.Context, requests rawjson.Object) (rawjson.Object, error) {
	answered, requests := q.roots().answer(requests)
	if len(requests) == 0 {
		return answered, nil
	}
	for _, request := range requests {
		method, params := rawjson.String(rawjson.Get(request.Value, "method")), rawjson.Get(request.Value, "params")
		if missing := mcp.MissingCapability(q.exchange.call.Client.Capabilities, method, params); missing != nil {
			failure := fault.New(fault.InputRequired,
				"the tool needs an answer to %s, and this caller lacks the capability %s", method, missing)
			failure.Requests = requests.Bytes()
			return nil, failure
		}
	}
	answers, err := q.ask(ctx, requests)
	if refusal, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return nil, fault.New(fault.InputRequired, "the client refused the tool's question: %s", refusal.Message)
	}
	return append(answers, answered...), err
}

// wantsVisit returns a server's "visit these URLs and call again", if the caller does not speak MCP and so cannot take it as it is.
func (q *questions) wantsVisit(err error) *jsonrpc.Error {
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if refused && refusal.Code == mcp.CodeURLElicitation && q.exchange.call.Revision == "" && visitsIn(refusal) != nil {
		return refusal
	}
	return nil
}

func visitsIn(refusal *jsonrpc.Error) (requests rawjson.Object) {
	for params := range rawjson.Elements(rawjson.Get(refusal.Data, "elicitations")) {
		requests = append(requests, inputRequest("q"+strconv.Itoa(len(requests)+1), mcp.Elicit, params))
	}
	return requests
}

// visit returns once the caller has agreed to open a refusal's URLs.
func (q *questions) visit(ctx context.Context, refusal *jsonrpc.Error, rounds int) error {
	if rounds > maxRounds {
		return refusal
	}
	answers, err := q.gather(ctx, visitsIn(refusal))
	if fault.Is(err, fault.InputRequired) {
		fault.From(err).RPC = refusal
	}
	for _, answer := range answers {
		if rawjson.String(rawjson.Get(answer.Value, "action")) != "accept" {
			return errNoVisit
		}
	}
	if err != nil {
		return err
	}
	return wait.Sleep(ctx, retryPause)
}

var errNoVisit = fault.New(fault.InputRequired, "the user did not agree to open the URL that this request needs")
