//go:build unix

package process

import (
	"cmp"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// keeper starts trees that end when this program does.
type keeper struct{ watchdog }

// tree is a process group, and those that have left it but bear its mark.
type tree struct {
	group    int
	mark     uint64
	began    time.Time
	watchdog *watchdog
}

func (k *keeper) start(cmd *exec.Cmd) (*tree, error) {
	// A new session, not only a new group: a background group that prompts on
	// the terminal is suspended without a word, where this gets an error.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true
	k.prepare()
	mark, err := k.marker.startMarked(cmd)
	if err != nil {
		return nil, err
	}
	k.watch(cmd.Process.Pid)
	preferForOOMKill(cmd.Process.Pid, mark)
	return &tree{group: cmd.Process.Pid, mark: mark, began: time.Now(), watchdog: &k.watchdog}, nil
}

func (t *tree) terminate() {
	t.signal(syscall.SIGTERM)
	t.signal(syscall.SIGCONT) // a suspended process handles no signal
}

func (t *tree) kill() { t.signal(syscall.SIGKILL) }
func (t *tree) empty() bool {
	return (syscall.Kill(-t.group, 0) != nil || onlyZombies(t.group)) && bearers(t.mark) == nil
}
func (t *tree) release() { t.watchdog.forget(t.group) }

func (t *tree) signal(s syscall.Signal) {
	_ = syscall.Kill(-t.group, s) // it fails only when the group has no member that we may signal
	for _, pid := range bearers(t.mark) {
		if group, _ := syscall.Getpgid(pid); group != t.group {
			_ = syscall.Kill(pid, s)
		}
	}
}

// onlyZombies reports whether every member of a group is dead but unreaped.
// Signals still find those, and a container's init may reap late or never.
func onlyZombies(group int) bool {
	listing, _ := listProcesses()
	members := slices.DeleteFunc(listing, func(u usage) bool { return u.group != group })
	return len(members) > 0 && !slices.ContainsFunc(members, func(u usage) bool { return !u.zombie })
}
