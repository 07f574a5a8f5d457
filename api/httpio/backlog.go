package httpio

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

const (
	// largeReply is the size above which a reply counts in a Backlog.
	largeReply = 64 << 10
	// maxSpooled is what the replies that wait in files may hold before their callers' further requests are refused.
	maxSpooled config.Size = 4 << 30
)

// Backlog bounds the memory of replies that wait for clients to read them. Those that do not fit wait in temporary files.
// It is safe for concurrent use.
type Backlog struct {
	memory, disk *share.Pool
	log          *slog.Logger
}

// NewBacklog makes an empty backlog.
func NewBacklog(memory config.Size, log *slog.Logger) *Backlog {
	return &Backlog{memory: share.NewPool(memory), disk: share.NewPool(maxSpooled), log: log}
}

// CheckRoom refuses a request, before anything runs, from a caller who has left too much unread.
func (b *Backlog) CheckRoom(by share.Claimant) error {
	if b.disk.Fits(by, 1) {
		return nil
	}
	return fault.New(fault.Overloaded, "replies that wait to be read have filled the caller's share of %s: read them first", maxSpooled)
}

func (b *Backlog) warnOfNoSpool(err error) {
	b.log.Warn("a reply waits in memory, beyond its budget: make room in the temporary folder", "error", err)
}

// Watch makes what Reply and EndStream write to w count. SendSpooled must follow.
func (b *Backlog) Watch(w http.ResponseWriter, by share.Claimant) *Watched {
	return &Watched{ResponseWriter: w, backlog: b, by: by}
}

// Watched is the writer of one request.
type Watched struct {
	http.ResponseWriter
	backlog   *Backlog
	by        share.Claimant
	spool     *os.File
	spoolSize int64
}

// Unwrap lets an http.ResponseController reach the connection.
func (w *Watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// watcherOf finds the Watched inside a writer, or nil.
func watcherOf(w http.ResponseWriter) *Watched {
	for {
		switch outer := w.(type) {
		case *Watched:
			return outer
		case interface{ Unwrap() http.ResponseWriter }:
			w = outer.Unwrap()
		default:
			return nil
		}
	}
}

// writeLast writes the end of a reply, or leaves it to SendSpooled.
func writeLast(w http.ResponseWriter, parts ...[]byte) {
	size, watched := int64(sizeOf(parts)), watcherOf(w)
	if size > largeReply && watched != nil {
		claim := watched.backlog.memory.Claim(watched.by)
		defer claim.Release()
		if !claim.Resize(size) {
			err := watched.spoolUp(parts)
			if err == nil {
				return
			}
			watched.backlog.warnOfNoSpool(err)
			claim.Force(size)
		}
	}
	_ = write(w, parts...) // there is nobody left to tell
}

func (w *Watched) spoolUp(parts [][]byte) error {
	file, size, err := spool(parts)
	w.spool, w.spoolSize = file, size
	return err
}

func spool(parts [][]byte) (*os.File, int64, error) {
	file, err := os.CreateTemp("", "mcp-bridge-reply-")
	if err != nil {
		return nil, 0, err
	}
	_ = os.Remove(file.Name()) // a crash then leaves nothing. Windows refuses, and discard makes up for it
	buffers := net.Buffers(slices.Clone(parts))
	size, err := buffers.WriteTo(file)
	if err != nil {
		discard(file)
		return nil, 0, err
	}
	return file, size, nil
}

// SendSpooled sends the part of the reply that waits in a file, if there is one.
func (w *Watched) SendSpooled() {
	if w.spool == nil {
		return
	}
	defer discard(w.spool)
	claim := w.backlog.disk.Claim(w.by)
	claim.Force(w.spoolSize)
	defer claim.Release()
	_, _ = io.Copy(Paced(w.ResponseWriter), io.NewSectionReader(w.spool, 0, w.spoolSize)) // there is nobody left to tell
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}
