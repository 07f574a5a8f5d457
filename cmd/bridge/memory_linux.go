package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseProgramPages unmaps the binary's code and constants. Initialising the libraries of features that are
// off touches most of those pages once; the ones in use come back from the page cache as they are needed.
func releaseProgramPages() {
	mappings, _ := os.ReadFile("/proc/self/smaps")
	binary, _ := os.Executable()
	var start, end uintptr
	readOnly := false
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			n, _ := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			readOnly = n == 2 && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+binary+"\n")
		// A page that a loader or a debugger has written to is no longer the file's, and would be lost.
		case fields[0] == "Anonymous:" && fields[1] != "0", fields[0] == "Swap:" && fields[1] != "0":
			readOnly = false
		case fields[0] == "VmFlags:" && readOnly:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
