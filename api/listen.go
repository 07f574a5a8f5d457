package api

import (
	"context"
	"crypto/sha256"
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

	"mcpbridge/api/httpio"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
)

const (
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Listener is a bound port with the HTTP server that will answer on it.
type Listener struct {
	socket net.Listener
	server *http.Server
	secure bool
}

// Listen binds the port and loads the certificate, so that a mistake in either shows before any server starts.
func Listen(settings *config.Settings, log *slog.Logger) (*Listener, error) {
	// There is no WriteTimeout, which would cut streams short. Each write has a deadline of its own.
	server := &http.Server{
		ReadTimeout: ReadTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if settings.TLS.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(settings.TLS.Cert, settings.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	address := net.JoinHostPort(settings.Host, strconv.Itoa(settings.Port))
	socket, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop the program that has it, or choose another --port", address)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on %s: choose a --port above 1023", address)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: check --host and --port: %w", address, err)
	}
	return &Listener{socket: httpio.Listen(socket), server: server, secure: server.TLSConfig != nil}, nil
}

// URL is where a person on this machine reaches the listener.
func (l *Listener) URL() string {
	address, _ := l.socket.Addr().(*net.TCPAddr)
	scheme, host := "http", address.IP.String()
	if l.secure {
		scheme = "https"
	}
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// Address is how another node reaches the listener. Its host is unspecified if the listener's is.
func (l *Listener) Address() cluster.Address {
	if !l.secure {
		return cluster.Address{URL: "http://" + l.socket.Addr().String()}
	}
	digest := sha256.Sum256(l.server.TLSConfig.Certificates[0].Certificate[0])
	return cluster.Address{URL: "https://" + l.socket.Addr().String(), Certificate: digest[:]}
}

// Serve answers requests until Shutdown.
func (l *Listener) Serve(handler http.Handler) error {
	l.server.Handler = handler
	if l.secure {
		return l.server.ServeTLS(l.socket, "", "")
	}
	return l.server.Serve(l.socket)
}

// Shutdown closes the port, and then the connections, when they are idle or the time is up.
func (l *Listener) Shutdown(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
}
