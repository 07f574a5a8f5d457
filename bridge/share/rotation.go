package share

import "slices"

// Rotation orders those who wait. Owners take turns, however many items each has waiting.
// The zero Rotation is empty. It is not safe for concurrent use.
type Rotation[T comparable] struct {
	// owners has the next to be served first.
	owners  []string
	waiting map[string][]T
}

// IsEmpty reports whether nobody waits.
func (r *Rotation[T]) IsEmpty() bool { return len(r.owners) == 0 }

// Push adds an item as its owner's last.
func (r *Rotation[T]) Push(owner string, item T) {
	if r.waiting == nil {
		r.waiting = map[string][]T{}
	}
	if len(r.waiting[owner]) == 0 {
		r.owners = append(r.owners, owner)
	}
	r.waiting[owner] = append(r.waiting[owner], item)
}

// Next returns the item whose turn it is, and its owner. The rotation must not be empty.
func (r *Rotation[T]) Next() (owner string, item T) {
	return r.owners[0], r.waiting[r.owners[0]][0]
}

// All returns the items in the order of their turns.
func (r *Rotation[T]) All() (items []T) {
	owners := slices.Clone(r.owners)
	for round := 0; len(owners) > 0; round++ {
		for _, owner := range owners {
			items = append(items, r.waiting[owner][round])
		}
		owners = slices.DeleteFunc(owners, func(owner string) bool { return len(r.waiting[owner]) == round+1 })
	}
	return items
}

// Serve takes an item out, and sends its owner to the back.
func (r *Rotation[T]) Serve(owner string, item T) {
	r.Remove(owner, item)
	if len(r.waiting[owner]) > 0 {
		r.owners = append(without(r.owners, owner), owner)
	}
}

// Remove takes an item out, if it is still there. Its owner keeps their position.
func (r *Rotation[T]) Remove(owner string, item T) {
	if rest := without(r.waiting[owner], item); len(rest) > 0 {
		r.waiting[owner] = rest
		return
	}
	delete(r.waiting, owner)
	r.owners = without(r.owners, owner)
}

func without[T comparable](items []T, item T) []T {
	at := slices.Index(items, item)
	if at < 0 {
		return items
	}
	return slices.Delete(items, at, at+1)
}
