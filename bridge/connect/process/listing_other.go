//go:build unix && !linux

package process

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// listProcesses asks ps, since macOS has no /proc.
func listProcesses() (listing []usage, err error) {
	out, err := exec.Command("/bin/ps", "-ax", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss=", "-o", "time=").Output()
	if err != nil {
		return nil, fmt.Errorf("run /bin/ps: %w", err)
	}
	for line := range strings.Lines(string(out)) {
		var u usage
		var cpuTime string
		if _, err := fmt.Sscan(line, &u.pid, &u.parent, &u.leader, &u.resident, &cpuTime); err == nil {
			u.cpuTime, _ = time.ParseDuration(strings.Replace(cpuTime, ":", "m", 1) + "s") // as in 1:02.50
			u.group = u.leader
			u.resident *= 1024
			listing = append(listing, u)
		}
	}
	return listing, nil
}

// ownMemory includes the pages of files here, since ps does not tell them apart.
func (u usage) ownMemory() int64 { return u.resident }
