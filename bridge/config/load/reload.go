package load

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"mcpbridge/bridge/config"
)

// Reload returns the settings that are in force once next has been read: its own, with the running value of
// each key that only a restart applies. needRestart names those of them that next would change.
func Reload(s *config.Settings, next *config.Settings) (reloaded *config.Settings, needRestart []string, err error) {
	reloaded = new(*next)
	for _, key := range allSettings() {
		wanted, running := reflect.ValueOf(reloaded).Elem().FieldByIndex(key.index), reflect.ValueOf(s).Elem().FieldByIndex(key.index)
		if !key.is("live") && !reflect.DeepEqual(wanted.Interface(), running.Interface()) {
			needRestart = append(needRestart, key.path)
			wanted.Set(running)
		}
	}
	reloaded.Servers = slices.Clone(next.Servers)
	giveServersUsersDir(reloaded)
	switch {
	case s.Auth.Enabled() && !reloaded.Auth.Enabled(), s.Auth.Enabled() && !next.Auth.Enabled():
		return nil, nil, errors.New("the new settings would turn auth off, which a reload never does: " +
			"put the token back, or restart the bridge")
	case next.Auth.Enabled() && !reloaded.Auth.Enabled():
		return nil, nil, errors.New("only a restart turns on keys, JWTs or OAuth: until then this bridge lets everybody in")
	case s.Auth.HasIdentities() && !next.Auth.HasIdentities(): // its servers would be shared by users who still get in
		return nil, nil, errors.New("only a restart turns off keys, user tokens, JWTs and OAuth")
	case s.Tenancy.Enabled != next.Tenancy.Enabled:
		return nil, nil, errors.New("only a restart turns tenancy on or off")
	}
	for _, path := range next.EmptyFiles {
		if !slices.Contains(s.EmptyFiles, path) {
			return nil, nil, fmt.Errorf("%s is empty, as if half saved: to stop all its servers, leave an empty server list in it", path)
		}
	}
	// Only a restart grants --no-auth, but a reload may withdraw it.
	exposed := *reloaded
	exposed.Auth.None = s.Auth.None && (next.Auth.None || !next.Auth.Enabled())
	if err := exposed.CheckExposure(); err != nil && s.CheckExposure() == nil {
		return nil, nil, err
	}
	return reloaded, needRestart, nil
}
