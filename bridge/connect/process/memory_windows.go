package process

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// meter measures trees. It holds nothing: a job keeps its own accounts.
type meter struct{}

func (*meter) check() error { return nil }

// killIfOver returns the most bytes that a tree has had committed, and kills it if they pass limit.
// A limit on the job itself would only fail allocations, and leave the cause unknown.
func (m *meter) killIfOver(t *tree, limit int64) (held int64) {
	held, _ = m.measure(t)
	if held > limit {
		t.kill()
	}
	return held
}

func (*meter) measure(t *tree) (memory int64, cpuTime time.Duration) {
	info := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	_, _, _ = kernel32("QueryInformationJobObject").Call(uintptr(t.job),
		windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info), 0)
	accounts, _ := t.accounts()
	return int64(info.PeakJobMemoryUsed), time.Duration(accounts.userTime+accounts.kernelTime) * 100 * time.Nanosecond
}

// MaxRunning is how many trees may run at once. Each takes a thread.
func MaxRunning() int { return maxRunning }
