package process

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A descendant can leave its group and its session, clear its environment and lose its parent, but it keeps its resource limits.
// Linux has not enforced the one on file locks since 2.4, so its value is free to mark a tree.

// marksPerKeeper is how many trees one program can tell apart. The digits above them tell programs apart.
const marksPerKeeper = 1_000_000_000

// marker hands out marks. It is safe for concurrent use.
type marker struct {
	once sync.Once
	base uint64
	last atomic.Uint64
}

// forking is held while this program's own limit is a child's mark.
var forking sync.Mutex

// prefix is the leading digits of all this marker's marks.
func (m *marker) prefix() string {
	m.once.Do(func() { m.base = (1e8 + rand.Uint64N(8e8)) * marksPerKeeper })
	return strconv.FormatUint(m.base/marksPerKeeper, 10)
}

// startMarked starts a command, and returns the mark that it and its descendants bear, or 0 if it could not be given one.
func (m *marker) startMarked(cmd *exec.Cmd) (mark uint64, err error) {
	m.prefix()
	forking.Lock()
	defer forking.Unlock()
	mark = m.base + m.last.Add(1)%marksPerKeeper
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) != nil || unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: own.Max}) != nil {
		return 0, cmd.Start()
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	return mark, cmd.Start()
}

func startUnmarked(cmd *exec.Cmd) error {
	forking.Lock()
	defer forking.Unlock()
	return cmd.Start()
}

// bearers returns the live processes that have a mark.
func bearers(mark uint64) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		var limit unix.Rlimit
		if err != nil || pid == os.Getpid() || unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || mark == 0 || limit.Cur != mark {
			continue
		}
		if u, listed := readUsage(pid); listed && !u.zombie {
			pids = append(pids, pid)
		}
	}
	return pids
}

// preferForOOMKill has the kernel end a tree before this program when memory runs out. Later descendants inherit that.
func preferForOOMKill(root int, mark uint64) {
	prefer := func(pid int) {
		_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0) // it may have exited
	}
	prefer(root)
	for _, pid := range bearers(mark) { // those that it has started meanwhile
		prefer(pid)
	}
}
