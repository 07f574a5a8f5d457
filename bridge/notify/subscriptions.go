package notify

import (
	"context"
	"maps"
	"strings"
	"sync"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/fault"
)

const maxSubscriptions = 1000

// process names a server's process by what outlasts restarts and reloads, as subscriptions must.
type process struct{ server, key string }

func processOf(i *instance.Instance) process {
	return process{i.Plan.Server.Name, i.Plan.Key.Owner}
}

type subscription struct {
	process process
	topic   upstream.Topic
}

// subscriptions says who hears of each topic. It is safe for concurrent use.
type subscriptions struct {
	mu        sync.Mutex
	byProcess map[process]map[upstream.Topic]map[*Watcher]bool
}

func (all *subscriptions) add(w *Watcher, s subscription) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if w.closed.Load() {
		return context.Canceled
	}
	if len(w.subscribed) >= maxSubscriptions && !w.subscribed[s] {
		return fault.New(fault.InvalidArguments, "one client may hold up to %d subscriptions", maxSubscriptions)
	}
	if all.byProcess[s.process] == nil {
		all.byProcess[s.process] = map[upstream.Topic]map[*Watcher]bool{}
	}
	topics := all.byProcess[s.process]
	if topics[s.topic] == nil {
		topics[s.topic] = map[*Watcher]bool{}
	}
	topics[s.topic][w] = true
	w.subscribed[s] = true
	return nil
}

// remove ends some of a watcher's subscriptions, and returns the processes that have a topic fewer for it.
func (all *subscriptions) remove(w *Watcher, ends func(subscription) bool) (changed []process) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range w.subscribed {
		if !ends(s) {
			continue
		}
		delete(w.subscribed, s)
		topics := all.byProcess[s.process]
		delete(topics[s.topic], w)
		if len(topics[s.topic]) == 0 {
			delete(topics, s.topic)
			changed = append(changed, s.process)
		}
		if len(topics) == 0 {
			delete(all.byProcess, s.process)
		}
	}
	return changed
}

func (all *subscriptions) topics(of process) map[upstream.Topic]bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	topics := map[upstream.Topic]bool{}
	for topic := range all.byProcess[of] {
		topics[topic] = true
	}
	return topics
}

// subscribers returns who hears of a topic. An update may name a part of the resource that was subscribed to.
func (all *subscriptions) subscribers(of process, topic upstream.Topic) map[*Watcher]bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	found := map[*Watcher]bool{}
	for id := topic.ID; ; {
		for _, spelling := range []string{id, id + "/"} {
			maps.Copy(found, all.byProcess[of][upstream.Topic{Filter: topic.Filter, ID: spelling}])
		}
		parent := strings.LastIndexAny(id, "/#?")
		if parent < 0 || topic.Filter != upstream.ResourceFilter {
			return found
		}
		id = id[:parent]
	}
}

// move gives a process the watcher's subscriptions to resources on the server's other processes, and returns those.
func (all *subscriptions) move(w *Watcher, to process) (left []process) {
	var topics []upstream.Topic
	all.remove(w, func(s subscription) bool {
		moves := to.key != "" && s.process.server == to.server && s.process != to && s.topic.Filter == upstream.ResourceFilter
		if moves {
			left, topics = append(left, s.process), append(topics, s.topic)
		}
		return moves
	})
	for _, topic := range topics {
		_ = all.add(w, subscription{to, topic}) // it fails only for a watcher that has closed
	}
	return left
}
