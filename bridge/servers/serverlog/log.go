// Package serverlog keeps what a server writes to stderr, and what the bridge has to say about it.
package serverlog

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

const (
	keptLines   = 1000
	statusLines = 50
	keptOfLine  = 4 << 10
)

// Source is who wrote a line.
type Source string

// The sources.
const (
	FromServer Source = "stderr"
	FromBridge Source = "bridge"
)

// Line is one line of a server's Log.
type Line struct {
	// Number counts from 1.
	Number int
	Time   time.Time
	Source Source
	// User is the owner of the process, if it has one.
	User string
	Text string
}

// Log keeps the last lines that a server's processes wrote, and that the bridge wrote about them. It is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	lines []Line
	count int
	// grown is nil while nobody waits.
	grown  chan struct{}
	closed bool
}

// Add takes a line whose secrets have been masked, and returns what is kept of it.
func (l *Log) Add(source Source, user, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	if len(text) > keptOfLine {
		text = strings.Clone(strings.ToValidUTF8(text[:keptOfLine], ""))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	l.lines = append(l.lines[max(0, len(l.lines)-keptLines+1):], Line{l.count, time.Now(), source, user, text})
	l.wake()
	return text
}

// Forget drops the lines of a user's processes.
func (l *Log) Forget(user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = slices.DeleteFunc(l.lines, func(line Line) bool { return line.User == user })
}

// Close is for a server that a reload has removed.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wake()
}

func (l *Log) wake() {
	if l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

// After returns the kept lines that follow the one of a number, and a channel that is closed at the next.
// The channel is nil once the server has been removed.
func (l *Log) After(number int) ([]Line, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grown == nil && !l.closed {
		l.grown = make(chan struct{})
	}
	first := sort.Search(len(l.lines), func(i int) bool { return l.lines[i].Number > number })
	return slices.Clone(l.lines[first:]), l.grown
}

// LastOfServer returns the last few lines of stderr.
func (l *Log) LastOfServer() (texts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := len(l.lines) - 1; i >= 0 && len(texts) < statusLines; i-- {
		if l.lines[i].Source == FromServer {
			texts = append(texts, l.lines[i].Text)
		}
	}
	slices.Reverse(texts)
	return texts
}
