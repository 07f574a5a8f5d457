package config

import (
	"errors"
	"fmt"
	"time"
)

// The servers that the bridge makes of its own tools and of the registry's. Their names are toolsets too.
const (
	BuiltinServer  = "bridge"
	RegistryServer = "registry"
)

// ToolSearch makes /mcp list a way to search and call tools, in place of the tools.
type ToolSearch struct {
	Enabled bool `key:"enabled" is:"live"`
	// AlwaysVisible are globs on the tools that are listed all the same.
	AlwaysVisible []string `key:"alwaysVisible" is:"live"`
}

// Tenancy keeps organisations apart.
type Tenancy struct {
	Enabled bool `key:"enabled"`
}

// Redis joins a cluster. It is off when URL is empty.
type Redis struct {
	URL string `key:"url" is:"secret"`
	// Prefix starts every key, so that clusters can share a Redis.
	Prefix string `key:"prefix" default:"mcpbridge:"`
	// Advertise is the URL at which other nodes reach this one, where it cannot be worked out.
	Advertise string `key:"advertise"`
}

// Registry is a service that defines tools. It is off when URL is empty.
type Registry struct {
	URL string `key:"url"`
	// Token is sent to the registry as a bearer token.
	Token string `key:"token" is:"secret"`
	// AllowedHosts are the hosts, with or without a port, that tools of type api may reach.
	AllowedHosts []string `key:"allowedHosts"`
	// AutoSync looks an unknown tool up when it is called.
	AutoSync bool          `key:"autoSync" default:"true"`
	Timeout  time.Duration `key:"timeout" default:"5s"`
	// Refresh is how often the whole list is read again.
	Refresh time.Duration `key:"refresh" default:"5m"`
	Kafka   Kafka         `key:"kafka"`
}

// Kafka is where the registry's change events come from. It is off when Brokers is empty.
type Kafka struct {
	Brokers  []string `key:"brokers"`
	Topic    string   `key:"topic" default:"mcp-tools"`
	TLS      bool     `key:"tls"`
	SASL     string   `key:"sasl" default:"plain" oneof:"plain,scram-sha-256,scram-sha-512"`
	Username string   `key:"username"`
	Password string   `key:"password" is:"secret"`
}

func (s *Settings) checkScale() error {
	for _, server := range s.Servers {
		if server.Org != "" && !s.Tenancy.Enabled {
			return fmt.Errorf("server %q has an org, which protects it only with tenancy.enabled: true", server.Name)
		}
		if server.Name == BuiltinServer && s.Tenancy.Enabled || server.Name == RegistryServer && s.Registry.URL != "" {
			return fmt.Errorf("the name %q is taken by the bridge's own tools: rename that server", server.Name)
		}
	}
	for key, address := range map[string]string{"registry.url": s.Registry.URL, "redis.advertise": s.Redis.Advertise} {
		if address != "" && !isWebURL(address) {
			return fmt.Errorf("%s must be an http or https URL", key)
		}
	}
	if len(s.Registry.Kafka.Brokers) > 0 && s.Registry.URL == "" {
		return errors.New("registry.kafka brings only changes: set registry.url too")
	}
	if s.Tenancy.Enabled && !s.Auth.Keys && s.Auth.JWT.Issuer == "" && !s.Auth.OAuth.Enabled {
		return errors.New("tenancy needs credentials that name an org: turn on auth.keys or auth.jwt")
	}
	return checkGlobs(s.ToolSearch.AlwaysVisible)
}
