package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	"mcpbridge/bridge/wire/fault"
)

// openBelow opens a folder. Without the dot, it would wait for ever on a pipe that has taken the folder's place.
func openBelow(parent *os.Root, name string) (*os.Root, error) { return parent.OpenRoot(name + "/.") }

// openParents opens the folders on the way to a name, as far as they exist.
func openParents(root *os.Root, name string) (parents []*os.Root) {
	parts := strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		below, err := openBelow(root, part)
		if err != nil {
			break
		}
		parents = append(parents, below)
		root = below
	}
	return parents
}

func closeRoots(roots []*os.Root) {
	for _, root := range roots {
		_ = root.Close()
	}
}

// readNames passes on a folder's names, a few at a time and in no order.
func readNames(ctx context.Context, root *os.Root, take func([]string)) error {
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for ctx.Err() == nil {
		names, err := dir.Readdirnames(namesPerRead)
		take(names)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// isGone reports whether a tool has removed, replaced or closed off an entry. A failure of the bridge must not pass for that.
func isGone(err error) bool {
	_, isAboutPath := errors.AsType[*os.PathError](err)
	for _, own := range []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO} {
		if errors.Is(err, own) {
			return false
		}
	}
	return isAboutPath
}

// cannotRead leaves the bridge's own paths out.
func cannotRead(err error) error {
	if _, isAboutPath := errors.AsType[*os.PathError](err); !isAboutPath {
		return err
	}
	return fault.New(fault.Internal, "the bridge could not read your folder: %v", cmp.Or(errors.Unwrap(err), err))
}
