package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	llsys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// serverEnvPrefix prefixes the server's variables on their way through the shim,
// so that LD_PRELOAD and the like act on nothing that is not yet confined.
const serverEnvPrefix = "SANDBOXED_"

const (
	dnsPort = 53
	// referABI is the first version of Landlock that lets a file move between folders.
	referABI = 2
	// serviceSockets are where resolvers and databases listen. They count as the network.
	serviceSockets = "/run/nscd /run/systemd/resolve /run/postgresql /run/mysqld"
	// probeArgument has the shim only try whether it can set up a network.
	probeArgument = "probe"
)

// Enter confines this process and replaces it with the server. Its arguments are
// the policy and the server's command line. It returns nil only from a probe.
func Enter(args []string) error {
	if slices.Equal(args, []string{probeArgument}) {
		return new(network).setUp(func(byte, int) error { return nil })
	}
	var allowed policy
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &allowed) != nil {
		return errors.New(ShimArgument + " is for the bridge's own use: set sandbox in a server's settings")
	}
	var env []string
	for _, pair := range os.Environ() {
		if original, ok := strings.CutPrefix(pair, serverEnvPrefix); ok {
			env = append(env, original)
		}
	}
	runtime.LockOSThread() // capabilities and the filter belong to the thread that calls exec
	if err := allowed.pin(); err != nil {
		return err
	}
	if err := allowed.restrict(); err != nil {
		return err
	}
	if err := dropPrivileges(allowed.keptCapabilities()); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if !allowed.FilesOnly {
		if err := filterSystemCalls(allowed); err != nil {
			return fmt.Errorf("install the seccomp filter: %w", err)
		}
	}
	err := unix.Exec(args[1], args[1:], env)
	return fmt.Errorf("cannot start %q: %w; check its #! line, and add its interpreter's folder to sandbox.read", args[1], err)
}

func (p policy) restrict() error {
	// Wrap has checked the version that files and TCP need. Only what later ones add is optional.
	rights := landlock.V10.BestEffort()
	if p.FilesOnly {
		rights.HandledAccessNet = 0
		rights.HandledAccessFS &^= llsys.AccessFSIoctlDev // it opens only the devices that it is granted
		return rights.Restrict(append(p.fileRules(), commonRules()...)...)
	}
	if p.Network == nil {
		return rights.Restrict(append(p.fileRules(), p.portRules()...)...)
	}
	if err := errors.Join(p.Network.setUp(handToBridge), unix.Close(toBridge)); err != nil {
		return fmt.Errorf("set up the network: %w", err)
	}
	// It must be one ruleset: a second layer would forbid moving files between folders.
	rights.HandledAccessNet = 0
	return rights.Restrict(p.fileRules()...)
}

func (p policy) fileRules() []landlock.Rule {
	// Only here does /proc/self mean the server.
	rules := []landlock.Rule{landlock.RODirs("/proc/self"), landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full").IgnoreIfMissing()}
	for _, path := range p.Read {
		if isFolder(path) {
			rules = append(rules, landlock.RODirs(path))
		} else {
			rules = append(rules, landlock.ROFiles(path).IgnoreIfMissing())
		}
	}
	for _, path := range p.Write {
		if isFolder(path) {
			rules = append(rules, writableFolder(path))
		} else {
			rules = append(rules, landlock.RWFiles(path).WithResolveUnix().IgnoreIfMissing())
		}
	}
	// It lacks the right to move a folder in, which could hold links.
	const noLinks = llsys.AccessFSExecute | llsys.AccessFSReadFile | llsys.AccessFSWriteFile | llsys.AccessFSTruncate |
		llsys.AccessFSReadDir | llsys.AccessFSMakeReg | llsys.AccessFSMakeDir | llsys.AccessFSMakeSock | llsys.AccessFSMakeFifo |
		llsys.AccessFSRemoveFile | llsys.AccessFSRemoveDir | llsys.AccessFSResolveUnix
	rules = append(rules, landlock.PathAccess(noLinks, p.WriteNoLinks...).IgnoreIfMissing())
	return append(rules, landlock.PathAccess(llsys.AccessFSReadDir, p.List...).IgnoreIfMissing())
}

func writableFolder(path string) landlock.Rule {
	rule := landlock.RWDirs(path).WithResolveUnix().IgnoreIfMissing()
	// Where the kernel has no such right, a rule that asks for it makes the library enforce nothing at all.
	if abi, _ := llsys.LandlockGetABIVersion(); abi >= referABI {
		return rule.WithRefer()
	}
	return rule
}

// commonRules are what ordinary programs need besides files.
func commonRules() []landlock.Rule {
	// Shared memory has names that nobody can guess, as long as nobody can list them.
	const sharedMemory = llsys.AccessFSReadFile | llsys.AccessFSWriteFile | llsys.AccessFSTruncate |
		llsys.AccessFSMakeReg | llsys.AccessFSRemoveFile
	return []landlock.Rule{
		landlock.PathAccess(sharedMemory, "/dev/shm").IgnoreIfMissing(),
		landlock.PathAccess(llsys.AccessFSResolveUnix, strings.Fields(serviceSockets)...).IgnoreIfMissing(),
	}
}

func (p policy) portRules() (rules []landlock.Rule) {
	for _, port := range p.Connect {
		rules = append(rules, landlock.ConnectTCP(port))
	}
	if len(p.Connect) > 0 {
		rules = append(rules, landlock.BindUDP(0), landlock.ConnectSendUDP(dnsPort))
	}
	return rules
}

// keptCapabilities lets a root server use a volume of another owner's, or a low port. Neither gets past Landlock.
func (p policy) keptCapabilities() uint32 {
	if p.FilesOnly {
		return 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_NET_BIND_SERVICE
	}
	return 0
}

// dropPrivileges leaves root without its other capabilities, and no way to regain them by exec.
func dropPrivileges(kept uint32) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, left [2]unix.CapUserData
	if err := unix.Capget(header, &held[0]); err != nil {
		return err
	}
	left[0] = unix.CapUserData{Permitted: held[0].Permitted & kept, Effective: held[0].Effective & kept}
	return unix.Capset(header, &left[0])
}
