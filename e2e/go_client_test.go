package e2e

import (
	"context"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	h "mcpbridge/e2e/harness"
)

type bearerTransport string

func (token bearerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func connectGoClient(t *testing.T, c *h.Client, token string, onProgress func(*mcp.ProgressNotificationParams)) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { onProgress(r.Params) },
	})
	transport := &mcp.StreamableClientTransport{Endpoint: c.URL + "/mcp", HTTPClient: &http.Client{Transport: bearerTransport(token)}}
	session, err := client.Connect(t.Context(), transport, nil)
	h.Check(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestGoClientCancelsACall(t *testing.T) {
	t.Parallel()
	b := serveFault(t, M{"auth": M{"token": userToken}})
	ctx, cancel := context.WithTimeout(t.Context(), h.Patience)
	defer cancel()
	session := connectGoClient(t, b.Client, userToken, func(*mcp.ProgressNotificationParams) { cancel() })
	_, err := session.CallTool(ctx, &mcp.CallToolParams{
		Meta: mcp.Meta{"progressToken": 1}, Name: "work", Arguments: M{"steps": 1, "until": string(newLatch(t))},
	})
	if err == nil {
		t.Fatal("the call was not cancelled")
	}
	waitCount(t, b.As(userToken), "", "cancelled", 1)
}
