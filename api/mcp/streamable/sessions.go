package streamable

import (
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/sse"
)

// evictAfter is how long a session must have been unused to be evicted when the table is full.
const evictAfter = time.Minute

// session is a handshake session with its slot in the table.
type session struct {
	*methods.Session
	principal string
	server    string
	// offered is the revision in the header of initialize, which some clients go on sending.
	offered string
	backlog *sse.Buffer
	ended   chan struct{}
	slot    share.Claim

	// users counts its requests and streams that are open. lastUsed is in Unix nanoseconds.
	users      atomic.Int64
	lastUsed   atomic.Int64
	lastStream atomic.Uint64
	// credential is the latest that has used it.
	credential atomic.Pointer[auth.Principal]
}

// passTo lets another of the user's credentials use the session if it could have made all its requests,
// whose results it can then read and whose questions it can answer.
func (s *session) passTo(caller *bridge.Caller, routing *bridge.Routing) bool {
	for {
		latest := s.credential.Load()
		if !routing.Covers(caller, latest) {
			return false
		}
		if s.credential.CompareAndSwap(latest, caller.Principal) {
			return true
		}
	}
}

func (s *session) release() {
	s.lastUsed.Store(time.Now().UnixNano())
	s.users.Add(-1)
}

func (s *session) idleFor() time.Duration {
	if s.users.Load() > 0 {
		return 0
	}
	return time.Since(time.Unix(0, s.lastUsed.Load()))
}

type sessions struct {
	directory *bridge.Directory
	slots     *share.Pool
	timeout   time.Duration
	backlog   *sse.Buffer

	mu   sync.RWMutex
	byID map[string]*session
}

func newSessions(directory *bridge.Directory, backlog *sse.Buffer) *sessions {
	settings := directory.Settings()
	return &sessions{
		directory: directory,
		slots:     share.NewPool(settings.MaxSessions), timeout: settings.SessionTimeout, backlog: backlog, byID: map[string]*session{},
	}
}

func (t *sessions) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byID)
}

func (t *sessions) all() []*session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.byID))
}

// makeRoom ends the longest-abandoned session that a caller may displace, and reports whether there was one.
func (t *sessions) makeRoom(by share.Claimant) bool {
	var oldest *session
	longest := evictAfter
	for _, s := range t.all() {
		if idle := s.idleFor(); idle > longest && t.slots.MayDisplace(by, s.slot.Claimant()) {
			oldest, longest = s, idle
		}
	}
	if oldest != nil {
		t.remove(oldest)
	}
	return oldest != nil
}

func (t *sessions) add(opened *methods.Session, caller *bridge.Caller, offered string) error {
	s := &session{
		Session: opened, offered: offered, principal: caller.Principal.Owner(), server: caller.Server,
		backlog: t.backlog, ended: make(chan struct{}), slot: t.slots.Claim(caller.Principal.Claimant()),
	}
	s.lastUsed.Store(time.Now().UnixNano())
	s.credential.Store(caller.Principal)
	for !s.slot.Resize(1) {
		if !t.makeRoom(s.slot.Claimant()) {
			return fault.New(fault.Overloaded,
				"%d MCP sessions are open, or the caller has its share of them: end one with DELETE, or raise maxSessions",
				t.slots.Limit())
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byID[s.ID] = s
	go t.expire(s, caller.Principal)
	return nil
}

// expire ends a session when it has been unused for the timeout, or when its credential ends.
func (t *sessions) expire(s *session, principal *auth.Principal) {
	for idle := time.Duration(0); idle < t.timeout; idle = s.idleFor() {
		select {
		case <-time.After(t.timeout - idle):
			continue
		case <-principal.Ended():
		case <-s.ended:
		}
		break
	}
	t.remove(s)
}

// use finds the request's session, and keeps it from expiring until it is released.
func (t *sessions) use(r *httpRequest) (*session, error) {
	revision := r.header(mcp.HeaderRevision)
	if revision == mcp.Stateless {
		r.Writer.Header().Set("Allow", http.MethodPost)
		return nil, fault.New(fault.MethodNotAllowed, "revision %s has no sessions: use POST", revision)
	}
	id := r.header(mcp.HeaderSession)
	if id == "" {
		return nil, fault.New(fault.BadRequest,
			"the header Mcp-Session-Id is missing: POST initialize first, and send the id that it returns")
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	s := t.byID[id]
	if s == nil || s.principal != r.Caller.Principal.Owner() || s.server != r.Caller.Server ||
		!s.passTo(r.Caller, t.directory.Routing()) {
		return nil, fault.New(fault.NotFound, "this session is unknown or has ended: send initialize again")
	}
	if revision != "" && revision != s.offered && !mcp.IsHandshake(revision) {
		return nil, fault.New(fault.BadRequest, "unsupported protocol version %.40q: use the one that initialize returned", revision)
	}
	s.users.Add(1)
	r.setRevision(s.Revision)
	return s, nil
}

func (t *sessions) remove(s *session) {
	t.mu.Lock()
	_, present := t.byID[s.ID]
	delete(t.byID, s.ID)
	t.mu.Unlock()
	if present {
		close(s.ended)
		s.slot.Release()
		s.Close()
		t.backlog.Forget(s.ID)
	}
}

func (t *sessions) closeAll() {
	for _, s := range t.all() {
		t.remove(s)
	}
}
