package upstream

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	renewAfter      = 2 * time.Second
	subscribeWithin = 10 * time.Second
)

// Topic is something whose changes a server can report: a resource or, in the stateless revision, a task.
type Topic struct {
	// Filter is the key that names it in subscriptions/listen.
	Filter string
	ID     string
}

// The filters that take a list of ids.
const (
	ResourceFilter = "resourceSubscriptions"
	TaskFilter     = "taskIds"
)

// Subscriptions keeps a server reporting changes, in the way of its revision. It is safe for concurrent use.
type Subscriptions struct {
	conn *Conn
	// lapsed is called a while after the server has ended a listen by itself.
	lapsed func()

	mu     sync.Mutex
	lists  *Pending
	topics map[Topic]*Pending
}

// Subscribe starts the reports of list changes, which a server with a handshake sends unasked.
// lapsed says that Renew has work to do.
func Subscribe(ctx context.Context, conn *Conn, lapsed func()) *Subscriptions {
	s := &Subscriptions{conn: conn, lapsed: lapsed, topics: map[Topic]*Pending{}}
	s.listenToLists(ctx)
	return s
}

func (s *Subscriptions) listenToLists(ctx context.Context) {
	if !s.conn.Server.Stateless() {
		return
	}
	var filter rawjson.Object
	for _, kind := range []string{"tools", "prompts", "resources"} {
		if s.conn.Server.Has(kind, "listChanged") {
			filter = append(filter, rawjson.Field(kind+"ListChanged", []byte("true")))
		}
	}
	if filter == nil {
		return
	}
	renewed, err := s.listen(ctx, filter.Bytes())
	if err == nil {
		s.lists = renewed
	} else if s.lists != nil { // it worked before, so this may pass
		time.AfterFunc(renewAfter, s.lapsed)
	} else {
		s.conn.options.Log.Warn("the server will not report changes to its lists", "error", s.conn.options.Redact(err.Error()))
	}
}

func (s *Subscriptions) listen(ctx context.Context, filter []byte) (*Pending, error) {
	pending := s.conn.Start(&Request{
		Method: mcp.Listen, Params: rawjson.Object{rawjson.Field("notifications", filter)},
		Client: Client{Capabilities: []byte(`{"extensions":{"` + mcp.TasksExtension + `":{}}}`)},
	})
	ctx, cancel := context.WithTimeout(ctx, probeSilence)
	defer cancel()
	// A listen that is slow to be acknowledged is still in force.
	if event := pending.await(ctx, Acknowledged); event.Kind == Reply && event.Err != nil {
		return nil, event.Err
	}
	pending.mailbox.afterReply(func() { time.AfterFunc(renewAfter, s.lapsed) })
	return pending, nil
}

func hasEnded(listen *Pending) bool { return listen != nil && listen.mailbox.hasReply() }

// Renew reopens the listen for list changes if the server has ended it, and reports whether it had.
func (s *Subscriptions) Renew(ctx context.Context) (listsStale bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listsStale = hasEnded(s.lists)
	if listsStale {
		s.listenToLists(ctx)
	}
	return listsStale
}

// Add starts the reports on a topic, unless they are already coming.
func (s *Subscriptions) Add(ctx context.Context, topic Topic) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pending, held := s.topics[topic]; held && !hasEnded(pending) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, subscribeWithin)
	defer cancel()
	var pending *Pending
	var err error
	if s.conn.Server.Stateless() {
		pending, err = s.listen(ctx, rawjson.Build(rawjson.Field(topic.Filter, rawjson.Marshal([]string{topic.ID}))))
	} else if topic.Filter == ResourceFilter {
		_, err = s.conn.Do(ctx, &Request{Method: mcp.Subscribe, Params: rawjson.Object{rawjson.Text("uri", topic.ID)}})
	}
	if err == nil {
		s.topics[topic] = pending
	}
	return err
}

// Keep ends the reports on every topic that is no longer wanted. It returns
// true if a list may have changed unreported meanwhile.
func (s *Subscriptions) Keep(ctx context.Context, wanted func() map[Topic]bool) (listsStale bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep := wanted() // read under the lock, so that a topic that has just been added stays
	for topic, pending := range s.topics {
		if keep[topic] {
			continue
		}
		delete(s.topics, topic)
		if pending != nil {
			s.stop(ctx, pending)
			listsStale = s.lists != nil
		} else if topic.Filter == ResourceFilter {
			request := &Request{Method: mcp.Unsubscribe, Params: rawjson.Object{rawjson.Text("uri", topic.ID)}}
			s.conn.Start(request).attempt(ctx, probeSilence)
		}
	}
	// The Go SDK forgets a connection's list subscriptions when any listen on it ends.
	if listsStale {
		s.stop(ctx, s.lists)
		s.listenToLists(ctx)
	}
	return listsStale
}

func (s *Subscriptions) stop(ctx context.Context, pending *Pending) {
	pending.Abandon("the subscription has ended")
	pending.replyWithin(ctx, stragglerWait)
}
