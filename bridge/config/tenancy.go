package config

// Tenancy keeps organisations apart.
type Tenancy struct {
	Enabled bool `key:"enabled"`
}
