package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// prefix is that of the tools of a deployment's first server, which is the one that is called.
const prefix = "s0__"

// deployment is a bridge with user tokens, whose echo servers each have ${userDir}.
type deployment struct {
	// servers is how many there are, and tools how many each lists. Zero means one server, and its own five tools.
	servers, tools int
	settings       object
	ledger         bool
}

// signIn starts a deployment, and returns a user's token once every server has listed.
func (r *rig) signIn(ctx context.Context, d deployment) (_ *server, token string, _ error) {
	servers := object{}
	for i := range max(1, d.servers) {
		servers["s"+strconv.Itoa(i)] = object{
			"command": filepath.Join(r.bin, "fastecho"), "args": []string{"-tools", strconv.Itoa(d.tools)},
			"env": object{"DATA_DIR": "${userDir}"},
		}
	}
	settings := object{"auth": object{"userTokens": true, "adminToken": adminToken}, "mcpServers": servers}
	maps.Copy(settings, d.settings)
	if d.ledger {
		settings["audit"] = object{"path": filepath.Join(r.newFolder(), "audit.jsonl")}
	}
	running, err := r.serve(ctx, settings, "")
	if err != nil {
		return nil, "", err
	}
	if err := running.awaitLists(ctx); err != nil {
		return nil, "", running.explain(err)
	}
	token, err = running.mint(ctx, "ada")
	if err != nil {
		return nil, "", running.explain(err)
	}
	return running, token, nil
}

func (s *server) awaitLists(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	type status struct{ Tools int }
	for {
		var reply struct{ Servers []status }
		if err := s.ask(ctx, http.MethodGet, "/servers", adminToken, "", &reply); err != nil {
			return fmt.Errorf("waiting for the servers' lists: %w", err)
		}
		if !slices.Contains(reply.Servers, status{Tools: 0}) {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// userRoute is one way for a signed-in user to use a deployment.
type userRoute struct {
	name, path string
	// flags are for loadgen.
	flags []string
	deployment
}

func (u userRoute) String() string { return u.name }

func (r *rig) sampleUser(ctx context.Context, u userRoute, flags ...string) (sample, error) {
	running, token, err := r.signIn(ctx, u.deployment)
	if err != nil {
		return sample{}, err
	}
	defer running.stop()
	return r.load(ctx, running, target{path: u.path, flags: u.flags}, append([]string{"-token", token, "-prefix", prefix}, flags...)...)
}
