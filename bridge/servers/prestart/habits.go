package prestart

import (
	"cmp"
	"slices"
	"sync"

	"mcpbridge/bridge/share"
)

const (
	maxRememberedUsers   = 10_000
	maxRememberedServers = 8
	// maxGuesses is how many servers start for a sign that names none.
	maxGuesses = 3
)

// habits remembers which servers the latest users have needed. The zero habits is ready, and is safe for concurrent use.
type habits struct {
	mu     sync.Mutex
	byUser map[string]*habit
	order  share.Queue[string]
	// users counts those in byUser for each server.
	users map[string]int
}

type habit struct {
	// servers has the latest last.
	servers []string
	queued  *share.Node[string]
}

func (h *habits) note(user, server string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byUser == nil {
		h.byUser, h.users = map[string]*habit{}, map[string]int{}
	}
	servers := slices.DeleteFunc(h.remove(user), func(name string) bool { return name == server })
	servers = append(servers, server)
	servers = servers[max(0, len(servers)-maxRememberedServers):]
	h.byUser[user] = &habit{servers: servers, queued: h.order.Push("", user, 1)}
	for _, name := range servers {
		h.users[name]++
	}
	if h.order.Len() > maxRememberedUsers {
		h.remove(h.order.Next())
	}
}

func (h *habits) forget(user string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remove(user)
}

// remove returns the user's servers.
func (h *habits) remove(user string) []string {
	known := h.byUser[user]
	if known == nil {
		return nil
	}
	delete(h.byUser, user)
	h.order.Remove(known.queued)
	for _, name := range known.servers {
		h.users[name]--
		if h.users[name] == 0 {
			delete(h.users, name)
		}
	}
	return known.servers
}

// guess returns the likeliest of some servers: those that the user has needed, or else those that most users have, or else the first.
func (h *habits) guess(user string, among []string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var own []string
	if known := h.byUser[user]; known != nil {
		own = known.servers
	}
	likely := ranked(among, func(server string) int { return slices.Index(own, server) + 1 })
	if len(likely) == 0 {
		likely = ranked(among, func(server string) int { return h.users[server] })
	}
	if len(likely) == 0 {
		likely = among
	}
	return likely[:min(len(likely), maxGuesses)]
}

// ranked returns the servers whose score is above 0, highest first.
func ranked(servers []string, score func(string) int) []string {
	scored := slices.DeleteFunc(slices.Clone(servers), func(server string) bool { return score(server) == 0 })
	slices.SortStableFunc(scored, func(a, b string) int { return cmp.Compare(score(b), score(a)) })
	return scored
}
