//go:build unix

package httpio

import (
	"math"
	"syscall"
)

// SpareFiles is how many descriptors connections may take, leaving the rest for servers' pipes, keys and the ledger.
func SpareFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt
	}
	return int(min(limit.Cur, math.MaxInt32) / 4 * 3)
}
