package changes

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	watchedEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_MOVED_TO | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK
	readSize      = 64 << 10
	// maxReads is enough for a full queue, and keeps a writer that never pauses from holding a reader.
	maxReads       = 64
	entriesPerRead = 1024
	maxDepth       = 64
)

var errNoWatch = errors.New("no watch can be had")

// source is an inotify instance, which is opened with the first watch. fsnotify cannot say when it has delivered all that is queued.
type source struct {
	descriptor int
	// buffer is nil unless the instance is open.
	buffer   []byte
	isClosed bool
}

// add watches an open directory. A path could lead elsewhere by the time that the system follows it.
func (s *source) add(directory int) (int32, error) {
	if s.isClosed {
		return 0, errNoWatch
	}
	if s.buffer == nil {
		descriptor, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return 0, err
		}
		s.descriptor, s.buffer = descriptor, make([]byte, readSize)
	}
	id, err := unix.InotifyAddWatch(s.descriptor, "/proc/self/fd/"+strconv.Itoa(directory), watchedEvents)
	return int32(id), err
}

func (s *source) remove(id int32) {
	if s.buffer != nil {
		_, _ = unix.InotifyRmWatch(s.descriptor, uint32(id)) // it may have ended with its directory
	}
}

func (s *source) read(take func(event)) {
	if s.buffer == nil {
		return
	}
	for range maxReads {
		size, err := unix.Read(s.descriptor, s.buffer)
		if err != nil {
			return
		}
		parse(s.buffer[:size], take)
	}
	take(event{isOverflow: true})
}

func parse(records []byte, take func(event)) {
	for len(records) > 0 {
		mask := binary.NativeEndian.Uint32(records[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(records[12:])
		take(event{
			watch:      int32(binary.NativeEndian.Uint32(records)),
			name:       string(bytes.TrimRight(records[unix.SizeofInotifyEvent:end], "\x00")),
			isDir:      mask&unix.IN_ISDIR != 0,
			isRemoved:  mask&unix.IN_IGNORED != 0,
			isOverflow: mask&unix.IN_Q_OVERFLOW != 0,
		})
		records = records[end:]
	}
}

func (s *source) close() {
	if s.buffer != nil {
		_ = unix.Close(s.descriptor)
	}
	s.buffer, s.isClosed = nil, true
}

// eachDir visits a directory of a folder and those below it, each before it is read. It follows no link.
func eachDir(top, name string, visit func(name string, descriptor int) error) error {
	directory, err := openDir(unix.AT_FDCWD, top)
	if err != nil {
		return err
	}
	for part := range strings.SplitSeq(name, "/") {
		parent := directory
		directory, err = openDir(int(parent.Fd()), part)
		_ = parent.Close()
		if err != nil {
			return unlessGone(err)
		}
	}
	return visitTree(directory, name, visit)
}

// visitTree closes the directory.
func visitTree(directory *os.File, name string, visit func(string, int) error) error {
	defer func() { _ = directory.Close() }()
	if strings.Count(name, "/") > maxDepth {
		return errNoWatch
	}
	if err := visit(name, int(directory.Fd())); err != nil {
		return err
	}
	for {
		entries, err := directory.ReadDir(entriesPerRead)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unlessGone(err)
		}
		for _, entry := range entries {
			if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			below, err := openDir(int(directory.Fd()), entry.Name())
			if err == nil {
				err = visitTree(below, path.Join(name, entry.Name()), visit)
			}
			if unlessGone(err) != nil {
				return err
			}
		}
	}
}

func openDir(parent int, name string) (*os.File, error) {
	descriptor, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), name), nil
}

// unlessGone is nil for a directory that a tool has removed, replaced or closed off.
func unlessGone(err error) error {
	for _, gone := range []error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EACCES} {
		if errors.Is(err, gone) {
			return nil
		}
	}
	return err
}
