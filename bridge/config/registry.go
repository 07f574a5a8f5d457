package config

import (
	"time"
)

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
