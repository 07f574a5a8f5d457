package harness

import "syscall"

// ownSession gives a process a fair share of the processor. Linux divides it among sessions first (see autogroup in sched(7)),
// and each tool server has its own, so one test's servers would otherwise starve all the bridges and clients together.
// Ctrl-C does not reach another session, so the process is told when the tests have gone.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
