package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// memory is that of one process, without its children, in MiB.
type memory struct{ resident, anonymous, peak float64 }

func (s *server) memory() (m memory, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.PID()))
	if err != nil {
		return m, fmt.Errorf("memory is read from Linux's /proc; elsewhere use -sections calls,gated: %w", err)
	}
	for name, field := range map[string]*float64{"VmRSS": &m.resident, "RssAnon": &m.anonymous, "VmHWM": &m.peak} {
		match := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status)
		if match == nil {
			return m, fmt.Errorf("the process's status has no %s", name)
		}
		kib, _ := strconv.ParseFloat(string(match[1]), 64)
		*field = kib / 1024
	}
	return m, nil
}
