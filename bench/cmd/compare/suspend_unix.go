//go:build unix

package main

import "syscall"

func (s *server) suspend() { _ = syscall.Kill(s.process.PID(), syscall.SIGSTOP) }
func (s *server) resume()  { _ = syscall.Kill(s.process.PID(), syscall.SIGCONT) }
