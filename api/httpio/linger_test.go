package httpio

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestARefusalOfAnUnreadBodyEndsWithoutAReset(t *testing.T) {
	listener, err := Listen(Port{Address: "127.0.0.1:0", MaxConnections: 4}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	go func() { _ = listener.Serve(http.NotFoundHandler()) }()
	for _, start := range []string{"HTTP/1.0", "HTTP/1.1", "HTTP/1.1\r\nConnection: close"} {
		client, err := net.Dial("tcp", listener.socket.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = client.Close() })
		_ = client.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(client, "PUT / "+start+"\r\nHost: h\r\nContent-Length: 20000000\r\n\r\n"+strings.Repeat("x", 16<<10))
		if reply, err := io.ReadAll(client); err != nil || !strings.Contains(string(reply), "404") {
			t.Errorf("%q gets %q, and then %v", start, reply, err)
		}
	}
}
