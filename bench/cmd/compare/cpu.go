package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// cpuTimes are the microseconds used by a server, by its children, and by the load generator. They come from Linux's /proc, and are 0 elsewhere.
type cpuTimes [3]float64

func (l *lane) cpuTimes() (used cpuTimes) {
	server := strconv.Itoa(l.server.process.PID())
	used[0], used[2] = cpuTime(server), cpuTime(strconv.Itoa(l.loadgen.Process.Pid))
	for _, children := range ofEachThread(server, "children") {
		for _, child := range children {
			used[1] += cpuTime(child)
		}
	}
	return used
}

func cpuTime(pid string) (microseconds float64) {
	for _, fields := range ofEachThread(pid, "schedstat") {
		nanoseconds, _ := strconv.ParseFloat(fields[0], 64)
		microseconds += nanoseconds / 1000
	}
	return microseconds
}

// ofEachThread gives the fields of each thread's file of that name, unless it is empty.
func ofEachThread(pid, name string) (files [][]string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%s/task/*/%s", pid, name))
	for _, path := range paths {
		text, _ := os.ReadFile(path) // the thread may have ended
		if fields := strings.Fields(string(text)); len(fields) > 0 {
			files = append(files, fields)
		}
	}
	return files
}
