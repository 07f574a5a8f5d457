package registry

import (
	"crypto/rand"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	noticeKey   = "latest"
	noticePause = 500 * time.Millisecond
	noticeTTL   = time.Hour
)

// notice tells the other nodes of a cluster that a load has changed one node's tools.
type notice struct {
	ID     string `json:"id"`
	Digest uint64 `json:"digest"`
	// Reply marks the notice of a load that another notice asked for. It gets no reply
	// itself, or a list that differs at every reading would keep the nodes loading.
	Reply bool `json:"reply"`
}

// tellPeers leaves a notice if a load has brought something that the others may lack.
func (r *Registry) tellPeers(before uint64, prompt *notice) {
	if digest := r.table.digest.Load(); digest != before && (prompt == nil || !prompt.Reply && prompt.Digest != digest) {
		r.unsent.Store(&notice{ID: rand.Text(), Digest: digest, Reply: prompt != nil})
	}
}

// followPeers reads before it writes, so that it does not replace a notice unseen. What Redis fails is tried again.
func (r *Registry) followPeers() {
	for seen := ""; wait.Sleep(r.ctx, noticePause) == nil; {
		raw, err := r.notices.Get(r.ctx, noticeKey)
		if err != nil {
			continue
		}
		if latest := new(notice); rawjson.Unmarshal(raw, latest) == nil && latest.ID != seen {
			seen = latest.ID
			r.reloadIfDifferent(latest)
		}
		if outgoing := r.unsent.Load(); outgoing != nil && r.send(outgoing) {
			seen = outgoing.ID
			r.unsent.CompareAndSwap(outgoing, nil)
		}
	}
}

func (r *Registry) reloadIfDifferent(latest *notice) {
	if latest.Digest == r.table.digest.Load() {
		return
	}
	r.mu.Lock()
	next := r.next
	next.prompt = latest
	r.mu.Unlock()
	r.requestLoad(next)
}

func (r *Registry) send(outgoing *notice) bool {
	if _, err := r.notices.Take(r.ctx, noticeKey); err != nil {
		return false
	}
	other, err := r.notices.Add(r.ctx, noticeKey, rawjson.Marshal(outgoing), noticeTTL)
	return err == nil && other == nil
}
