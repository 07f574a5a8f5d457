package files

import (
	"context"
	"sync"
	"time"
)

const (
	// minRest is the least time from a call to the measurement that follows it.
	minRest = time.Second
	// maxDelay ends the measurements after an owner's last call. Until then each delay is twice the last, since a call may write for long.
	maxDelay = time.Hour
)

// tracker remembers what the folders of active owners hold, and decides when they are measured again.
type tracker struct {
	bounds  bounds
	measure func(owner string)
	cancel  context.CancelFunc

	mu       sync.Mutex
	owners   map[string]*tracked
	isClosed bool
}

// tracked is one owner's folders.
type tracked struct {
	own standing
	// measured is when own was, and is zero before that.
	measured time.Time
	// overServers has the ${serverDir}s that are over a limit, by path. serverEntries counts the entries of all of them.
	overServers   map[string]standing
	serverEntries int64
	// serversMeasured is when they were, and is zero before that.
	serversMeasured time.Time

	timer *time.Timer
	delay time.Duration
	// wasCalled is set from a call until a measurement begins.
	wasCalled, isMeasuring bool
}

// standing is a folder's usage. While that is over a limit, whenOver is the usage that was first found to be.
type standing struct{ usage, whenOver usage }

func (s standing) with(now usage, limits bounds) standing {
	if limits.allow(s.usage) {
		return standing{now, now}
	}
	return standing{now, s.whenOver}
}

func newTracker(limits bounds, measure func(ctx context.Context, owner string)) *tracker {
	ctx, cancel := context.WithCancel(context.Background())
	return &tracker{bounds: limits, measure: func(owner string) { measure(ctx, owner) }, cancel: cancel, owners: map[string]*tracked{}}
}

// trackLocked returns an owner's record. A new one expires unless a call comes.
func (t *tracker) trackLocked(owner string) *tracked {
	folders := t.owners[owner]
	if folders == nil {
		folders = &tracked{delay: maxDelay}
		folders.timer = time.AfterFunc(maxDelay, func() { t.onTimer(owner, folders) })
		t.owners[owner] = folders
	}
	return folders
}

func (t *tracker) isOver(folders *tracked) bool {
	return len(folders.overServers) > 0 || !t.bounds.allow(folders.own.usage)
}

func (f *tracked) rest() time.Duration {
	return max(minRest, time.Duration(f.own.usage.entries+f.serverEntries)*restPerEntry)
}

func (t *tracker) noteCall(owner string) (isAnyOver bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.trackLocked(owner)
	if !folders.wasCalled && !folders.isMeasuring {
		folders.delay = folders.rest()
		folders.timer.Reset(folders.delay)
	}
	folders.wasCalled = true
	return t.isOver(folders)
}

func (t *tracker) onTimer(owner string, folders *tracked) {
	if t.beginMeasuring(owner, folders) {
		t.measure(owner)
		t.endMeasuring(folders)
	}
}

func (t *tracker) beginMeasuring(owner string, folders *tracked) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isClosed || t.owners[owner] != folders || folders.isMeasuring {
		return false
	}
	if folders.delay >= maxDelay && !folders.wasCalled && !t.isOver(folders) {
		delete(t.owners, owner)
		return false
	}
	folders.wasCalled, folders.isMeasuring = false, true
	return true
}

func (t *tracker) endMeasuring(folders *tracked) {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders.isMeasuring = false
	folders.delay = max(folders.rest(), min(2*folders.delay, maxDelay))
	if folders.wasCalled {
		folders.delay = folders.rest()
	}
	folders.timer.Reset(folders.delay)
}

func (t *tracker) isFresh(owner string, perEntry time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.owners[owner]
	if folders == nil || folders.measured.IsZero() {
		return false
	}
	return time.Since(folders.measured) < time.Duration(folders.own.usage.entries)*perEntry
}

// areServersFresh reports whether an owner's ${serverDir}s were measured less than perEntry for each entry ago.
func (t *tracker) areServersFresh(owner string, perEntry time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.owners[owner]
	if folders == nil {
		return false
	}
	return time.Since(folders.serversMeasured) < time.Duration(folders.serverEntries)*perEntry
}

// standing is that of a ${serverDir}, or with "" of the owner's own folder.
func (t *tracker) standing(owner, serverDir string) standing {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.owners[owner]
	switch {
	case folders == nil:
		return standing{}
	case serverDir == "":
		return folders.own
	}
	return folders.overServers[serverDir]
}

func (t *tracker) setUsage(owner string, measured usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.trackLocked(owner)
	folders.own = folders.own.with(measured, t.bounds)
	folders.measured = time.Now()
}

func (t *tracker) setServerUsage(owner string, byDir map[string]usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	folders := t.trackLocked(owner)
	before := folders.overServers
	folders.overServers, folders.serverEntries = map[string]standing{}, 0
	folders.serversMeasured = time.Now()
	for dir, measured := range byDir {
		folders.serverEntries += measured.entries
		if !t.bounds.allow(measured) {
			folders.overServers[dir] = before[dir].with(measured, t.bounds)
		}
	}
}

// adjust takes in a change that the bridge itself has made to an owner's own folder.
func (t *tracker) adjust(owner string, added, removed usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if folders := t.owners[owner]; folders != nil {
		folders.own = folders.own.with(folders.own.usage.plus(added).minus(removed), t.bounds)
	}
}

func (t *tracker) forget(owner string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if folders := t.owners[owner]; folders != nil {
		folders.timer.Stop()
		delete(t.owners, owner)
	}
}

func (t *tracker) close() {
	t.cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isClosed = true
	for _, folders := range t.owners {
		folders.timer.Stop()
	}
}
