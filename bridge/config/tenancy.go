package config

import (
	"errors"
	"fmt"
)

// Tenancy keeps organisations apart.
type Tenancy struct {
	Enabled bool `key:"enabled"`
}

func checkTenancy(s *Settings) error {
	for _, server := range s.Servers {
		if server.Org != "" && !s.Tenancy.Enabled {
			return fmt.Errorf("server %q has an org, which protects it only with tenancy.enabled: true", server.Name)
		}
	}
	if s.Tenancy.Enabled && !s.Auth.HasIdentities() {
		return errors.New("tenancy needs credentials that name an org: turn on auth.keys or auth.jwt")
	}
	return nil
}
