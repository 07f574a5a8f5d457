package process

import (
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// keeper starts trees that end when this program does. It holds nothing:
// Windows closes our job handles when we die, which ends the jobs.
type keeper struct{}

// tree is a Job Object.
type tree struct{ job windows.Handle }

// jobAccounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type jobAccounting struct {
	userTime, kernelTime int64
	_                    [2]int64
	_                    [2]uint32
	activeProcesses      uint32
	_                    uint32
}

func (*keeper) close() {}

func (*keeper) start(cmd *exec.Cmd) (*tree, error) {
	if err := wrapBatchFile(cmd); err != nil {
		return nil, err
	}
	t, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	// Suspended, so that it starts nothing before it is in the job. In a group
	// of its own, so that Ctrl+C reaches only the bridge, which drains first.
	cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}
	if err := t.adopt(uint32(cmd.Process.Pid)); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.release()
		return nil, fmt.Errorf("assign the process to a job object: %w", err)
	}
	return t, nil
}

// wrapBatchFile runs a .cmd or .bat file through cmd.exe, whose quoting rules are not Go's.
func wrapBatchFile(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if !isBatchFile(cmd.Path) {
		return nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return err
	}
	cmd.SysProcAttr.CmdLine, err = batchCommandLine(cmd.Path, cmd.Args[1:])
	cmd.Path = system + `\cmd.exe`
	return err
}

func newJob() (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	ok, _, err := kernel32("SetInformationJobObject").Call(uintptr(job),
		windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), unsafe.Sizeof(*limits))
	if ok == 0 {
		t.release()
		return nil, err
	}
	return t, nil
}

// kernel32 is used in place of the x/sys wrappers that take a pointer as a
// uintptr: only LazyProc.Call keeps such memory from moving.
func kernel32(name string) *windows.LazyProc {
	return windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
}

// adopt puts a suspended process in the job and lets it run.
func (t *tree) adopt(pid uint32) error {
	child, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(child) }()
	if err := windows.AssignProcessToJobObject(t.job, child); err != nil {
		return err
	}
	// os/exec closes the handle that ResumeThread would need.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(child)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// terminate kills: Windows has no polite signal but the closed stdin.
func (t *tree) terminate() { t.kill() }
func (t *tree) kill()      { _ = windows.TerminateJobObject(t.job, 1) }
func (t *tree) release()   { _ = windows.CloseHandle(t.job) }

func (t *tree) empty() bool {
	info, ok := t.accounts()
	return !ok || info.activeProcesses == 0
}

func (t *tree) accounts() (*jobAccounting, bool) {
	info := new(jobAccounting)
	ok, _, _ := kernel32("QueryInformationJobObject").Call(uintptr(t.job),
		windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info), 0)
	return info, ok != 0
}
