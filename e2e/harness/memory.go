package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// PeakMemory is the most memory that the process has held, in bytes. It needs Linux.
func (p *Process) PeakMemory(t testing.TB) int {
	t.Helper()
	status, err := os.ReadFile(procFile(p.PID(), "status"))
	if err != nil {
		Missing(t, "/proc", "run this test on Linux")
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	Check(t, err)
	return kib << 10
}

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }
