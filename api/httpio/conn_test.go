package httpio

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestReadDeadlinesHoldHoweverTheyAreMoved(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	client, _ := net.Dial("tcp", socket.Addr().String())
	server, _ := newAcceptor(socket, 1, nil).Accept()
	defer func() { _ = server.Close() }()
	read := func(size int, first time.Duration, then func(), want error) {
		t.Helper()
		_ = server.SetReadDeadline(time.Now().Add(first))
		defer time.AfterFunc(0, then).Stop()
		if _, err := server.Read(make([]byte, size)); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	for _, size := range []int{1, 8} {
		read(size, time.Hour, func() { _ = server.SetReadDeadline(time.Unix(1, 0)) }, os.ErrDeadlineExceeded)
		read(size, time.Hour, func() { _ = server.SetReadDeadline(time.Now().Add(time.Millisecond)) }, os.ErrDeadlineExceeded)
		read(size, time.Millisecond, func() {}, os.ErrDeadlineExceeded)
		read(size, time.Hour, func() { _, _ = client.Write([]byte("x")) }, nil) // the socket's own deadline has passed by now
	}
	read(1, time.Hour, func() { _ = client.Close() }, io.EOF)
}
