//go:build unix

package process

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// usage is one process of the machine. Its leader heads its session or, where that is not shown, its group.
type usage struct {
	pid, parent, group, leader int
	resident                   int64
	cpuTime                    time.Duration
	zombie                     bool
}

// meter measures trees. They share one listing of the machine's processes, so many cost little more than one.
type meter struct {
	mu      sync.Mutex
	taken   time.Time
	listing listing
}

func (*meter) check() error {
	listing, err := listProcesses()
	if err == nil && !slices.ContainsFunc(listing, func(u usage) bool { return u.pid == os.Getpid() }) {
		return errors.New("the system does not list the bridge's processes")
	}
	return err
}

// recent returns a listing that was taken after a tree began.
func (m *meter) recent(began time.Time) listing {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.taken) > memoryInterval/2 || !m.taken.After(began) {
		m.taken = time.Now()
		all, _ := listProcesses() // the next poll tries again
		m.listing = newListing(all)
	}
	return m.listing
}

// killIfOver returns the bytes that a tree holds, and kills it if they pass limit.
func (m *meter) killIfOver(t *tree, limit int64) (held int64) {
	members := m.recent(t.began).membersOf(t.group)
	for _, member := range members {
		held += member.resident
	}
	if held > limit {
		t.kill()
		for _, member := range members { // some may have left the group
			_ = syscall.Kill(member.pid, syscall.SIGKILL)
		}
	}
	return held
}

// measure leaves out the pages of files, which processes share and the kernel can drop.
func (m *meter) measure(t *tree) (memory int64, cpuTime time.Duration) {
	for _, member := range m.recent(t.began).membersOf(t.group) {
		memory += member.ownMemory()
		cpuTime += member.cpuTime
	}
	return memory, cpuTime
}

// listing is the machine's processes.
type listing struct{ byLeader, byParent map[int][]usage }

func newListing(all []usage) listing {
	l := listing{byLeader: map[int][]usage{}, byParent: map[int][]usage{}}
	for _, u := range all {
		l.byLeader[u.leader] = append(l.byLeader[u.leader], u)
		l.byParent[u.parent] = append(l.byParent[u.parent], u)
	}
	return l
}

// membersOf gives the processes that leader leads, and all their descendants.
func (l listing) membersOf(leader int) []usage {
	members := slices.Clone(l.byLeader[leader])
	for i := 0; i < len(members); i++ {
		for _, child := range l.byParent[members[i].pid] {
			if child.leader != leader {
				members = append(members, child)
			}
		}
	}
	return members
}

// MaxRunning is how many trees may run at once. Each takes a thread, and descriptors from the quarter that connections leave.
func MaxRunning() int {
	const descriptorsPerTree = 4
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxRunning
	}
	return int(max(1, min(maxRunning, limit.Cur/4/descriptorsPerTree)))
}
