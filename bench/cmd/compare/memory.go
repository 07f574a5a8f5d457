package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// memory is that of one process, in MiB.
type memory struct{ resident, anonymous, peak float64 }

func memoryOf(pid int) (m memory, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for name, field := range map[string]*float64{"VmRSS": &m.resident, "RssAnon": &m.anonymous, "VmHWM": &m.peak} {
		if match := regexp.MustCompile(name + `:\s*(\d+) kB`).FindSubmatch(status); match != nil {
			kib, _ := strconv.ParseFloat(string(match[1]), 64)
			*field = kib / 1024
		}
	}
	return m, err
}

// anonymousOf sums the MiB that some processes do not map from files.
func anonymousOf(pids []int) (sum float64) {
	for _, pid := range pids {
		m, _ := memoryOf(pid) // it may have ended since
		sum += m.anonymous
	}
	return sum
}

// family lists a process and all its descendants.
func family(pid int) []int {
	all := []int{pid}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // it may have ended since
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			all = append(all, family(id)...)
		}
	}
	return all
}
