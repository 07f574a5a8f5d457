// Package cluster tells which of several bridges holds a session, a job, a task, or the processes of a user or a connection.
package cluster

import (
	"crypto/rand"
	"strconv"
	"strings"
	"time"
)

// Node is the id of one bridge in a cluster. It is empty for a bridge that runs alone.
type Node string

// NewID returns an unguessable id that names the node. It starts with the time, which keeps new ids together in an index.
func (n Node) NewID() string {
	return n.Mark(strconv.FormatInt(time.Now().UnixMilli(), 36) + rand.Text())
}

// Mark makes an id name the node, so that any other can tell where its subject lives.
func (n Node) Mark(id string) string {
	if n == "" {
		return id
	}
	return string(n) + "." + id
}

// NodeOf returns the node that marked an id, or "" if it names none.
func NodeOf(id string) string {
	if node, _, found := strings.Cut(id, "."); found {
		return node
	}
	return ""
}

// Unmark undoes Mark.
func Unmark(id string) string { return id[strings.IndexByte(id, '.')+1:] }

// ElsewhereError says that a request is about something that lives on another node.
type ElsewhereError struct{ Node string }

func (e *ElsewhereError) Error() string { return "the request belongs to node " + e.Node }
