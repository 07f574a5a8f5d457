package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"
)

const (
	adminToken = "the-benchmarks-admin-token"
	// installTimeout allows for a first download.
	installTimeout = 3 * time.Minute
)

// pastedLine is a server's line from its README, with a call that needs no data.
type pastedLine struct {
	name, tool, arguments string
	command               []string
}

func (l pastedLine) String() string { return l.name }

// serveUsers starts a bridge with user tokens, and returns once the line's server has listed. extra is added to the server's settings.
func (r *rig) serveUsers(ctx context.Context, line pastedLine, settings, extra object) (*server, error) {
	// The variable gives the folder to a server that has no argument for it.
	entry := object{"command": line.command[0], "args": line.command[1:], "env": object{"DATA_DIR": "${userDir}"}}
	maps.Copy(entry, extra)
	all := object{"auth": object{"userTokens": true, "adminToken": adminToken}, "mcpServers": object{"s": entry}}
	maps.Copy(all, settings)
	running, err := r.serve(ctx, all, "")
	if err != nil {
		return nil, err
	}
	if err := running.awaitIdle(ctx); err != nil {
		return nil, running.explain(err)
	}
	return running, nil
}

func (s *server) awaitIdle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	for {
		var reply struct{ Servers []struct{ State string } }
		if err := s.ask(ctx, http.MethodGet, "/servers", adminToken, "", &reply); err != nil {
			return err
		}
		switch reply.Servers[0].State {
		case "idle":
			time.Sleep(time.Second) // the process that listed has yet to exit
			return nil
		case "failed":
			return errors.New("the server did not start")
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *server) mint(ctx context.Context, user string) (string, error) {
	var minted struct{ Token string }
	err := s.ask(ctx, http.MethodPost, "/v1/tokens", adminToken, fmt.Sprintf(`{"user":%q}`, user), &minted)
	return minted.Token, err
}

// call gives the milliseconds of a call.
func (s *server) call(ctx context.Context, line pastedLine, token string) (float64, error) {
	var result struct{ IsError bool }
	began := time.Now()
	err := s.ask(ctx, http.MethodPost, "/tools/s__"+line.tool, token, line.arguments, &result)
	if result.IsError {
		err = fmt.Errorf("the tool %s failed", line.tool)
	}
	return millisecondsSince(began), err
}

// deleteUser returns when their processes have exited.
func (s *server) deleteUser(ctx context.Context, user string) error {
	_, err := s.send(ctx, http.MethodDelete, "/v1/users/"+user, bearer(adminToken), "")
	return err
}
