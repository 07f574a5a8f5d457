package supervisor

import (
	"sync/atomic"

	"mcpbridge/bridge/tools/catalog"
)

// likeness knows whether all of a server's owners have been given the same lists, as they nearly always are.
// A call then need not look for its caller's own. It is safe for concurrent use.
type likeness struct {
	first   atomic.Pointer[catalog.Listing]
	differs atomic.Bool
}

func (l *likeness) note(own *catalog.Listing) {
	if !l.first.CompareAndSwap(nil, own) && l.first.Load().Digest != own.Digest {
		l.differs.Store(true)
	}
}

// allAre reports whether no owner has had other lists than common, which may be nil.
func (l *likeness) allAre(common *catalog.Listing) bool {
	first := l.first.Load()
	return first == nil || common != nil && first.Digest == common.Digest && !l.differs.Load()
}
