package share

import "slices"

// Rotation orders those who wait. Organisations take turns, and so do the owners in each, however many items those have waiting.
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

// All returns the items, with every owner's first before any owner's second.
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

// Serve takes an item out, and sends its owner to the back, behind the rest of their organisation.
func (r *Rotation[T]) Serve(owner string, item T) {
	r.Remove(owner, item)
	if org := orgOf(owner); org != "" {
		r.sendBack(org)
	}
	if len(r.waiting[owner]) > 0 {
		r.owners = append(without(r.owners, owner), owner)
	}
}

func (r *Rotation[T]) sendBack(org string) {
	var members []string
	others := r.owners[:0]
	for _, owner := range r.owners {
		if orgOf(owner) == org {
			members = append(members, owner)
		} else {
			others = append(others, owner)
		}
	}
	r.owners = append(others, members...)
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
