package config

// ServerOAuth is the bridge's client at a remote server's authorization server.
type ServerOAuth struct {
	ClientID     string   `key:"clientId"`
	ClientSecret string   `key:"clientSecret" is:"secret"`
	Scopes       []string `key:"scopes"`
	Grant        string   `key:"grant" default:"authorization_code" oneof:"authorization_code,client_credentials"`
	// Issuer and Resource are those that the operator vouches for, where the published metadata fails the checks.
	Issuer   string `key:"issuer"`
	Resource string `key:"resource"`
	// Params are added to the authorization request, or with client_credentials to the token request.
	Params map[string]string `key:"params"`
}

// SignsInItself reports whether the bridge has one account at the server, which all callers share.
func (s *Server) SignsInItself() bool { return s.OAuth != nil && s.OAuth.Grant == "client_credentials" }
