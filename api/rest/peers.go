package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge/wire/rawjson"
)

// Peers repeats a request on the other nodes of a cluster.
type Peers interface {
	// Others returns no nodes for a request that is itself a repeat.
	Others(request *http.Request) []string
	Repeat(ctx context.Context, request *http.Request, node string) (*http.Response, error)
}

// NodeFailure is a node of a cluster that did not give its part of a reply.
type NodeFailure struct {
	Node   string `json:"node" validate:"required"`
	Detail string `json:"detail" validate:"required"`
} // @name NodeFailure

type nodeResult[Reply any] struct {
	node  string
	reply Reply
	err   error
}

// askPeers repeats a request on all other nodes at once. The function that it returns waits for them. peers may be nil.
func askPeers[Reply any](c echo.Context, peers Peers) func() []nodeResult[Reply] {
	request := c.Request()
	var nodes []string
	if peers != nil {
		nodes = peers.Others(request)
	}
	results := make([]nodeResult[Reply], len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() {
			result := &results[i]
			result.node = node
			body, err := openPeer(request.Context(), peers, request, node)
			if err == nil {
				err = decodeAndClose(body, &result.reply)
			}
			result.err = err
		})
	}
	return func() []nodeResult[Reply] {
		asking.Wait()
		return results
	}
}

// openPeer returns the body of another node's reply, or its problem as an error.
func openPeer(ctx context.Context, peers Peers, request *http.Request, node string) (io.ReadCloser, error) {
	response, err := peers.Repeat(ctx, request, node)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	var problem Problem
	_ = decodeAndClose(response.Body, &problem) // the status is left
	return nil, errors.New(cmp.Or(problem.Detail, response.Status))
}

func decodeAndClose(body io.ReadCloser, into any) error {
	defer func() { _ = body.Close() }()
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return rawjson.Unmarshal(text, into)
}
