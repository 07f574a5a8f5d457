package share

import (
	"cmp"
	"container/heap"
	"container/list"
	"slices"
)

// Queue orders what its user keeps for several owners. The next item to drop is the oldest of the owner who has most,
// in the group that has most. The zero Queue is empty. It is not safe for concurrent use.
type Queue[T any] struct {
	all   holding
	count int
	clock uint64
}

// holding is what the whole queue, a group or an owner holds.
type holding struct {
	key    holdingKey
	parent *holding
	// members and largest are the holdings within it. An owner has none.
	members map[holdingKey]*holding
	largest byWeight
	// spare and rest are an owner's nodes, oldest first. The spare ones go before the rest.
	spare, rest list.List
	weight      int
	// touched settles a tie: the one who added longest ago is evicted.
	touched uint64
	index   int
}

type holdingKey struct{ group, owner string }

// member returns a holding within h, which it adds if need be.
func (h *holding) member(key holdingKey) *holding {
	if known := h.members[key]; known != nil {
		return known
	}
	if h.members == nil {
		h.members = map[holdingKey]*holding{}
	}
	added := &holding{key: key, parent: h}
	h.members[key] = added
	heap.Push(&h.largest, added)
	return added
}

// reweigh changes the weight of h and of all that it is within, and removes those of them that are empty.
func (h *holding) reweigh(change int) {
	h.weight += change
	if h.parent == nil {
		return
	}
	if len(h.members)+h.spare.Len()+h.rest.Len() == 0 {
		delete(h.parent.members, h.key)
		heap.Remove(&h.parent.largest, h.index)
	} else {
		heap.Fix(&h.parent.largest, h.index)
	}
	h.parent.reweigh(change)
}

// Node holds an item in a Queue.
type Node[T any] struct {
	item    T
	weight  int
	holding *holding
	list    *list.List
	element *list.Element
}

// Len counts the items.
func (q *Queue[T]) Len() int { return q.count }

// Weight is that of all items together.
func (q *Queue[T]) Weight() int { return q.all.weight }

// Push adds an item as its owner's newest. The owner's group is their organisation, if they have one.
func (q *Queue[T]) Push(owner string, item T, weight int) *Node[T] {
	return q.PushInGroup(orgOf(owner), owner, item, weight)
}

// PushInGroup is Push with a Claimant's Group.
func (q *Queue[T]) PushInGroup(group, owner string, item T, weight int) *Node[T] {
	h := &q.all
	if group != "" {
		h = h.member(holdingKey{group: group})
	}
	h = h.member(holdingKey{owner: owner})
	node := &Node[T]{item: item, weight: weight, holding: h, list: &h.rest}
	node.element = h.rest.PushBack(node)
	q.count++
	q.clock++
	h.touched, h.parent.touched = q.clock, q.clock
	h.reweigh(weight)
	return node
}

// Remove takes an item out, if it is still there. node may be nil.
func (q *Queue[T]) Remove(node *Node[T]) {
	if !node.IsQueued() {
		return
	}
	node.list.Remove(node.element)
	node.list = nil
	q.count--
	node.holding.reweigh(-node.weight)
}

// Next returns the item to drop. The queue must not be empty.
func (q *Queue[T]) Next() T {
	h := &q.all
	for len(h.largest) > 0 {
		h = h.largest[0]
	}
	return cmp.Or(h.spare.Front(), h.rest.Front()).Value.(*Node[T]).item
}

// IsQueued reports whether the item is still in its queue. p may be nil.
func (p *Node[T]) IsQueued() bool { return p != nil && p.list != nil }

// Renew makes the item its owner's newest.
func (p *Node[T]) Renew() { p.list.MoveToBack(p.element) }

// Spare makes the item go before those of its owner's that are not spare.
func (p *Node[T]) Spare() {
	if p.IsQueued() && p.list != &p.holding.spare {
		p.list.Remove(p.element)
		p.list = &p.holding.spare
		p.element = p.list.PushBack(p)
	}
}

// byWeight is a heap with the largest holding first.
type byWeight []*holding

func (b byWeight) Len() int { return len(b) }

func (b byWeight) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(b[j].weight, b[i].weight), cmp.Compare(b[i].touched, b[j].touched)) < 0
}

func (b byWeight) Swap(i, j int) {
	b[i], b[j] = b[j], b[i]
	b[i].index, b[j].index = i, j
}

func (b *byWeight) Push(h any) {
	h.(*holding).index = len(*b)
	*b = append(*b, h.(*holding))
}

func (b *byWeight) Pop() any {
	last := len(*b) - 1
	h := (*b)[last]
	*b = slices.Delete(*b, last, last+1)
	return h
}
