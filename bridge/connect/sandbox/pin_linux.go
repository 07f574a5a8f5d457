package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// pin replaces each path by that of a descriptor, which stays open until exec, and drops those that now go through a link.
// Landlock follows links, and a running server may have put one in a path's place since the policy was made.
func (p *policy) pin() error {
	for _, paths := range []*[]string{&p.Read, &p.Write, &p.WriteNoLinks, &p.List} {
		var pinned []string
		for _, path := range *paths {
			descriptor, err := openWithoutLinks(path)
			if errors.Is(err, unix.EMFILE) {
				return fmt.Errorf("open %s: %w; raise the limit on open files", path, err)
			}
			if err == nil {
				pinned = append(pinned, descriptor)
			}
		}
		*paths = pinned
	}
	return nil
}

// openWithoutLinks asks the kernel what it has opened, since older container profiles refuse openat2.
func openWithoutLinks(path string) (descriptor string, err error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	descriptor = "/proc/self/fd/" + strconv.Itoa(fd)
	opened, err := os.Readlink(descriptor)
	if err != nil || !strings.EqualFold(opened, path) { // a file system may ignore case
		return "", errors.Join(unix.ELOOP, unix.Close(fd))
	}
	return descriptor, nil
}
