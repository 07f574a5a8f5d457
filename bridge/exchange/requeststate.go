package exchange

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// requestState is what the bridge gives a stateless caller to bring back with its answers.
type requestState struct {
	// Parked names an exchange that waits for the answer.
	Parked string `json:"parked,omitzero"`
	// Visit says that the caller was sent to a URL, and that the call then starts over.
	Visit bool `json:"visit,omitzero"`
	// Inner is a stateless server's own state, and Roots the keys of its requests that the bridge answers.
	Inner rawjson.Raw `json:"inner,omitzero"`
	Roots []string    `json:"roots,omitzero"`

	// Asked is the topic of the bridge's own question, and Granted are those that the caller has accepted before.
	// Serial lets a state that has either be used once.
	Asked   string   `json:"asked,omitzero"`
	Granted []string `json:"granted,omitzero"`
	Serial  string   `json:"serial,omitzero"`
	// ours is false for a request that brings no state of the bridge's making.
	ours bool
}

// restore turns a retry into the request that the server expects.
func (s requestState) restore(request *upstream.Request, operatorRoots roots) error {
	if !s.ours {
		return nil
	}
	responses := rawjson.Split(request.Params.Get("inputResponses"))
	for _, response := range responses {
		if s.Visit && rawjson.String(rawjson.Get(response.Value, "action")) != "accept" {
			return errNoVisit
		}
	}
	if s.Asked != "" { // the server has asked nothing yet
		request.Params = request.Params.Without("requestState", "inputResponses")
		return nil
	}
	for _, key := range s.Roots {
		responses = responses.With(key, operatorRoots)
	}
	request.Params = request.Params.With("requestState", s.Inner).With("inputResponses", responses.Bytes())
	return nil
}

// stateSealer keeps a requestState from being read, changed, or used for another request.
type stateSealer struct {
	sealer *seal.Sealer
	node   cluster.Node
	// unspent holds the serials that have not come back yet.
	unspent storage.Table
}

// inputRequired is the result that puts requests to a stateless caller.
func (s stateSealer) inputRequired(call *bridge.Call, settings *config.Settings, requests rawjson.Object, state requestState) mcp.Result {
	if state.Parked == "" && (state.Asked != "" || call.Granted != nil) {
		state.Granted, state.Serial = call.Granted, rand.Text()
		// A table in memory does not fail.
		_, _ = s.unspent.Of(call.Principal.Owner()).Add(context.Background(), state.Serial, []byte{}, settings.InputTimeout)
	}
	sealed := s.sealer.Seal(stateUse(call), rawjson.Marshal(state), time.Now().Add(settings.InputTimeout))
	return mcp.NewResult(rawjson.Build(
		rawjson.Text("resultType", mcp.TypeInputRequired),
		rawjson.Field("inputRequests", requests.Bytes()),
		rawjson.Text("requestState", s.node.Mark(sealed)),
	))
}

// open returns the state that a call brings. One that does not open may be a stateless server's, and is then that server's to check.
func (s stateSealer) open(call *bridge.Call) (requestState, error) {
	if !call.Stateless() || call.Params.Get("requestState") == nil {
		return requestState{}, nil
	}
	var state requestState
	payload, err := s.sealer.Open(stateUse(call), cluster.Unmark(call.Params.Text("requestState")))
	if errors.Is(err, seal.ErrExpired) {
		return state, invalidState("it has expired (inputTimeout)")
	}
	state.ours = err == nil && rawjson.Unmarshal(payload, &state) == nil
	for _, response := range rawjson.Members(call.Params.Get("inputResponses")) {
		if state.ours && !rawjson.IsObject(response) {
			return state, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "each of inputResponses must be an object")
		}
	}
	return state, nil
}

// redeem gives a call what its state says was granted, and returns its answer to the bridge's own question, if it brings one.
func (s stateSealer) redeem(ctx context.Context, call *bridge.Call) (answers rawjson.Object, err error) {
	state, err := s.open(call)
	if err != nil || state.Serial == "" {
		return nil, err
	}
	if !slices.Contains(call.Granted, state.Serial) { // a call may come here more than once
		if unspent, _ := s.unspent.Take(ctx, state.Serial); unspent == nil {
			return nil, errSpent
		}
		call.Granted = append(state.Granted, state.Serial)
	}
	return rawjson.Object{rawjson.Field(state.Asked, rawjson.Get(call.Params.Get("inputResponses"), state.Asked))}, nil
}

// stateUse binds a requestState to one principal and one request.
func stateUse(call *bridge.Call) string {
	digest := sha256.Sum256(rawjson.Canonical(call.GivenArguments())) // a client may order the keys differently when it retries
	parts := []string{"requestState", call.Principal.Owner(), call.Server, call.Method, call.Name}
	return string(rawjson.Marshal(parts)) + string(digest[:])
}

func invalidState(reason string) error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the requestState cannot be used, since %s: send the request again without it", reason)
}
