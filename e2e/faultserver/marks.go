package main

import (
	"fmt"
	"os"
)

// recordMark adds a call's text to the mark file. One unbuffered append survives a kill, and never mixes with another process's.
func (s *server) recordMark(text string) {
	if s.marks == nil || text == "" {
		return
	}
	if _, err := s.marks.WriteString(text + "\n"); err != nil {
		fmt.Fprintln(os.Stderr, "faultserver:", err)
		os.Exit(5)
	}
}

func (s *server) openMarks() (err error) {
	if s.markFile != "" {
		s.marks, err = os.OpenFile(s.markFile, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	}
	return err
}
