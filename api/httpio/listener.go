package httpio

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	// IdleTimeout is how long a connection is kept between requests.
	IdleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Port says where and how to listen.
type Port struct {
	Address string
	// Flag is what a user changes to get another address.
	Flag string
	// Cert and Key are PEM files. Without them the port speaks plain HTTP.
	Cert, Key                 string
	ReadTimeout, WriteTimeout time.Duration
	MaxConnections            int
}

// Listener is a bound port with the HTTP server that will answer on it.
type Listener struct {
	socket      net.Listener
	server      *http.Server
	certificate []byte
}

// Listen binds the port and loads the certificate, so that a mistake in either shows before any server starts.
func Listen(port Port, log *slog.Logger) (*Listener, error) {
	l := &Listener{server: &http.Server{
		ReadTimeout: port.ReadTimeout, WriteTimeout: port.WriteTimeout, IdleTimeout: IdleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		// A stream's deadline only queues a reset, which a client that reads nothing never takes.
		HTTP2: &http.HTTP2Config{WriteByteTimeout: writeTimeout},
	}}
	if port.Cert != "" {
		pair, err := tls.LoadX509KeyPair(port.Cert, port.Key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
		}
		l.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		l.certificate = pair.Certificate[0]
	}
	socket, err := net.Listen("tcp", port.Address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop the program that has it, or choose another %s", port.Address, port.Flag)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on %s: give %s a port above 1023", port.Address, port.Flag)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: %w", port.Address, err)
	}
	l.socket = newAcceptor(socket, min(port.MaxConnections, SpareFiles()), l.closeIdle)
	return l, nil
}

func (l *Listener) closeIdle() {
	l.server.SetKeepAlivesEnabled(false)
	l.server.SetKeepAlivesEnabled(true)
}

// Certificate is the listener's own, in DER. It is nil for plain HTTP.
func (l *Listener) Certificate() []byte { return l.certificate }

// BoundURL has the address as it was bound, which may leave the host unspecified.
func (l *Listener) BoundURL() string { return l.scheme() + l.socket.Addr().String() }

// URL is where a person on this machine reaches the listener.
func (l *Listener) URL() string {
	address, _ := l.socket.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return l.scheme() + "127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return l.BoundURL()
}

func (l *Listener) scheme() string {
	if l.certificate != nil {
		return "https://"
	}
	return "http://"
}

// Serve answers requests until Shutdown.
func (l *Listener) Serve(handler http.Handler) error {
	l.server.Handler = lingerOnUnreadBody(handler)
	if l.certificate != nil {
		return l.server.ServeTLS(l.socket, "", "")
	}
	return l.server.Serve(l.socket)
}

// Shutdown closes the port, and then the connections, when they are idle, or else when ctx has ended and grace has passed.
// Serve need not have been called.
func (l *Listener) Shutdown(ctx context.Context, grace time.Duration) {
	patience, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(grace, func() { context.AfterFunc(ctx, cancel) }).Stop()
	_ = l.server.Shutdown(patience)
	l.Close()
}

// Close closes the port and its connections at once.
func (l *Listener) Close() {
	_ = l.server.Close()
	_ = l.socket.Close()
}
