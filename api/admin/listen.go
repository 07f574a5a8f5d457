// Package admin is the read-only listener for operators: a status page, metrics, and the ledger's last lines.
package admin

import (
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

	"mcpbridge/bridge"
	"mcpbridge/bridge/audit"
	"mcpbridge/bridge/auth"
	"mcpbridge/bridge/config"
)

const (
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Options are what Listen needs.
type Options struct {
	Settings *config.Settings
	Log      *slog.Logger
}

// Server is the admin listener.
type Server struct {
	socket   net.Listener
	address  *net.TCPAddr
	server   *http.Server
	secure   bool
	loopback bool
	log      *slog.Logger
}

// Listen binds admin.listen. An address beyond loopback needs an admin token, and uses the bridge's certificate if it has one.
func Listen(o Options) (*Server, error) {
	listen := o.Settings.Admin.Listen
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("--admin-listen (admin.listen) must be a host and a port, such as 127.0.0.1:7558: %w", err)
	}
	s := &Server{log: o.Log, loopback: address.IP.IsLoopback(), server: &http.Server{
		ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelDebug),
	}}
	if !s.loopback && o.Settings.Auth.AdminToken == "" {
		return nil, fmt.Errorf("--admin-listen %s would show the servers' logs and the audit ledger to the network: set --admin-token, or use 127.0.0.1:%d", listen, address.Port)
	}
	if s.secure = !s.loopback && o.Settings.TLS.Cert != ""; s.secure {
		certificate, err := tls.LoadX509KeyPair(o.Settings.TLS.Cert, o.Settings.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
		}
		s.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	s.socket, err = net.ListenTCP("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is already in use: stop the program that has it, or choose another --admin-listen", listen)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on %s: give --admin-listen a port above 1023", listen)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: check --admin-listen: %w", listen, err)
	}
	s.address, _ = s.socket.Addr().(*net.TCPAddr)
	return s, nil
}

// Serve answers requests until Close. The ledger may be nil.
func (s *Server) Serve(gateway *bridge.Gateway, authenticator *auth.Authenticator, ledger *audit.Ledger) {
	s.server.Handler = newHandler(&reports{gateway: gateway, ledger: ledger, started: time.Now()},
		&guard{settings: gateway.Settings, auth: authenticator, loopback: s.loopback})
	var err error
	if s.secure {
		err = s.server.ServeTLS(s.socket, "", "")
	} else {
		err = s.server.Serve(s.socket)
	}
	if !errors.Is(err, http.ErrServerClosed) {
		s.log.Error("the admin listener has stopped", "error", err)
	}
}

// URL is where a person on this machine reaches the listener.
func (s *Server) URL() string {
	scheme, host := "http", s.address.IP.String()
	if s.secure {
		scheme = "https"
	}
	if s.address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(s.address.Port))
}

// Close ends the listener and its connections, whether or not Serve was called.
func (s *Server) Close() {
	_ = s.server.Close()
	_ = s.socket.Close()
}
