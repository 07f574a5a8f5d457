package redis

import (
	"context"
	"errors"
	"net"
	"net/url"

	"github.com/redis/go-redis/v9"
)

const minPoolSize = 64

// errBadURL stands for the library's errors, whose text would show the password.
var errBadURL = errors.New("--redis must be a URL such as redis://:PASSWORD@host:6379/0, or rediss:// for TLS; " +
	"for Sentinel, redis://sentinel1:26379/0?addr=sentinel2:26379&master_name=NAME&password=PASSWORD")

var errReplicas = errors.New("--redis must reach the primary alone, since a replica may lag and let a disabled key in: " +
	"remove route_randomly, route_by_latency and replica_only from its URL")

// newClient reaches one primary, or whichever the Sentinels name. dialled is told this machine's address on each connection.
// A command whose reply was lost may have run, so none is sent twice.
func newClient(address string, dialled func(local net.IP)) (client *redis.Client, host string, err error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, "", errBadURL
	}
	if parsed.Query().Has("master_name") {
		o, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, "", errBadURL
		}
		if o.RouteRandomly || o.RouteByLatency || o.ReplicaOnly {
			return nil, "", errReplicas
		}
		if o.TLSConfig != nil {
			o.TLSConfig.ServerName = "" // each host has its own
		}
		o.MaxRetries, o.DialerRetries, o.PoolSize = -1, 1, max(o.PoolSize, minPoolSize)
		o.DialTimeout, o.PoolTimeout = commandTimeout, commandTimeout
		o.ReadTimeout, o.WriteTimeout = commandTimeout, commandTimeout
		o.Dialer = noting(redis.NewDialer(&redis.Options{DialTimeout: commandTimeout, TLSConfig: o.TLSConfig}), dialled)
		return redis.NewFailoverClient(o), parsed.Host, nil
	}
	o, err := redis.ParseURL(address)
	if err != nil {
		return nil, "", errBadURL
	}
	o.MaxRetries, o.DialerRetries, o.PoolSize = -1, 1, max(o.PoolSize, minPoolSize)
	o.DialTimeout, o.PoolTimeout = commandTimeout, commandTimeout
	o.ReadTimeout, o.WriteTimeout = commandTimeout, commandTimeout
	o.Dialer = noting(redis.NewDialer(o), dialled)
	return redis.NewClient(o), o.Addr, nil
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func noting(dial dialer, dialled func(local net.IP)) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil {
			if local, ok := conn.LocalAddr().(*net.TCPAddr); ok {
				dialled(local.IP)
			}
		}
		return conn, err
	}
}
