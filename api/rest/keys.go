package rest

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Keys lets an admin manage the API keys.
type Keys struct {
	// Ring is nil when keys are off.
	Ring      *keys.Ring
	Auth      *auth.Authenticator
	Settings  func() *config.Settings
	InCluster bool
}

// Mount adds the routes.
func (h Keys) Mount(e *echo.Echo, guards *guard.Guards) {
	group := e.Group("/v1/mcp/keys")
	admin := func(needs guard.Needs) []echo.MiddlewareFunc {
		return append(guards.For(needs), guard.Check(h.checkAdmin))
	}
	group.POST("", h.createKey, admin(guard.Needs{Body: true})...)
	group.GET("", h.listKeys, admin(guard.Needs{})...)
	// The key to be ended may be the one that fills the bridge.
	group.POST("/disable", h.disableKey, admin(guard.Needs{Body: true, SkipLoadLimit: true})...)
	group.DELETE("", h.deleteKey, admin(guard.Needs{Body: true, SkipLoadLimit: true})...)
}

func (h Keys) checkAdmin(c echo.Context) error {
	if h.Auth.Enabled() && !guard.Caller(c).Principal.Admin {
		return fault.New(fault.Forbidden, "keys are managed with the admin token (--admin-token), or with `bridge keys`")
	}
	if h.Ring == nil {
		return fault.New(fault.ServerUnavailable, "this bridge has no key store: set auth.keys: true in its settings file, and restart it")
	}
	return nil
}

// KeyRequest is the terms of a new key.
type KeyRequest struct {
	Name string `json:"name" validate:"required"`
	// Unix seconds; 0 or absent means never.
	ExpiresAt int64 `json:"expiresAt"`
	// Absent means all, and [] none.
	Toolsets []string `json:"toolsets"`
	Roles    []string `json:"roles"`
	Org      string   `json:"org"`
} // @name KeyRequest

// KeyReference names a key by exactly one of its members.
type KeyReference struct {
	Key         string `json:"key"`
	Fingerprint string `json:"fingerprint"`
} // @name KeyReference

// KeyDocument describes an API key.
type KeyDocument struct {
	// Only in the reply that creates it.
	Key string `json:"key,omitempty"`
	// Four bytes of the key's SHA-256, in hex. Its principal is key:FINGERPRINT.
	Fingerprint string `json:"fingerprint" validate:"required"`
	KeyPrefix   string `json:"keyPrefix" validate:"required"`
	Name        string `json:"name" validate:"required"`
	// Unix seconds.
	CreatedAt int64 `json:"createdAt" validate:"required"`
	// Unix seconds; 0 means never.
	ExpiresAt int64 `json:"expiresAt" validate:"required"`
	// Absent means all, and [] none.
	Toolsets []string `json:"toolsets,omitzero"`
	Roles    []string `json:"roles" validate:"required"`
	Org      string   `json:"org,omitempty"`
	Disabled bool     `json:"disabled" validate:"required"`
} // @name KeyDocument

// KeyList is the keys, oldest first.
type KeyList struct {
	Keys []KeyDocument `json:"keys" validate:"required"`
} // @name KeyList

// DescribeKey is a key as the routes and the command line show it. secret is empty unless the key is new.
func DescribeKey(key keys.Key, secret string) KeyDocument {
	return KeyDocument{
		Key: secret, Fingerprint: key.Hash.Fingerprint(), KeyPrefix: keys.Prefix, Name: key.Name, CreatedAt: key.CreatedAt,
		ExpiresAt: key.ExpiresAt, Toolsets: key.Toolsets, Roles: key.Roles, Org: key.Org, Disabled: key.Disabled,
	}
}

// DescribeKeys is DescribeKey for a list.
func DescribeKeys(list []keys.Key) (described KeyList) {
	for _, key := range list {
		described.Keys = append(described.Keys, DescribeKey(key, ""))
	}
	return described
}

// createKey makes a key.
//
//	@Summary     Create an API key
//	@Description For the admin token. The reply shows the key, once.
//	@ID          bridge:createKey
//	@Tags        Keys
//	@Param       body body KeyRequest true "The key's terms"
//	@Success     200 {object} KeyDocument
//	@Failure     400,403,409,503 {object} Problem
//	@Router      /v1/mcp/keys [post]
func (h Keys) createKey(c echo.Context) error {
	const form = `{"name": text, "expiresAt": whole Unix seconds, "toolsets": [names], "roles": [names], "org": text}`
	var asked KeyRequest
	if err := decodeStrictly(c, &asked, form); err != nil {
		return err
	}
	secret, key, err := h.Ring.Create(c.Request().Context(), h.Settings(), keys.Terms(asked))
	if err != nil {
		return err
	}
	if h.InCluster {
		time.Sleep(watch.Lag) // its first use is likely to land on another node
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(DescribeKey(key, secret)))
}

// listKeys lists the keys.
//
//	@Summary     List the API keys
//	@ID          bridge:listKeys
//	@Tags        Keys
//	@Success     200 {object} KeyList
//	@Failure     403,503 {object} Problem
//	@Router      /v1/mcp/keys [get]
func (h Keys) listKeys(c echo.Context) error {
	list, err := h.Ring.List(c.Request().Context())
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(DescribeKeys(list)))
}

// disableKey ends a key.
//
//	@Summary     Disable an API key
//	@Description Its streams, sessions, tickets, media URLs and OAuth tokens end at once. It stays listed.
//	@ID          bridge:disableKey
//	@Tags        Keys
//	@Param       body body KeyReference true "The key or its fingerprint"
//	@Success     200 {object} KeyDocument
//	@Failure     400,403,404,503 {object} Problem
//	@Router      /v1/mcp/keys/disable [post]
func (h Keys) disableKey(c echo.Context) error { return endKey(c, h.Ring.Disable) }

// deleteKey ends a key and forgets it.
//
//	@Summary     Delete an API key
//	@ID          bridge:deleteKey
//	@Tags        Keys
//	@Param       body body KeyReference true "The key or its fingerprint"
//	@Success     200 {object} KeyDocument
//	@Failure     400,403,404,503 {object} Problem
//	@Router      /v1/mcp/keys [delete]
func (h Keys) deleteKey(c echo.Context) error { return endKey(c, h.Ring.Delete) }

func endKey(c echo.Context, end func(context.Context, string) (keys.Key, error)) error {
	const form = `{"key": "mcp_..."} or {"fingerprint": "8 hex digits"}`
	var named KeyReference
	if err := decodeStrictly(c, &named, form); err != nil {
		return err
	}
	if (named.Key == "") == (named.Fingerprint == "") {
		return fault.New(fault.BadRequest, "the body must be either %s", form)
	}
	key, err := end(c.Request().Context(), strings.TrimSpace(named.Key+named.Fingerprint))
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(DescribeKey(key, "")))
}

// decodeStrictly refuses unknown members, since a misspelt limit would make a key without it. It quotes no value, which may be a key.
func decodeStrictly(c echo.Context, into any, form string) error {
	body, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	err = json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && bytes.HasPrefix(body, []byte("{")) {
		problem := "has the wrong type"
		if errors.Is(err, json.ErrUnknownName) {
			problem = "is not known"
		}
		return fault.New(fault.BadRequest, "%.24q %s: the body is %s", strings.TrimPrefix(string(wrong.JSONPointer), "/"), problem, form)
	}
	return fault.New(fault.BadRequest, "the body must be %s, with no member twice", form)
}
