package process

import (
	"bytes"
	"os"
	"strconv"
	"time"
)

// Places in /proc/PID/stat, counted from the field after the name.
const (
	statState    = 0
	statParent   = 1
	statGroup    = 2
	statSession  = 3
	statUser     = 11
	statSystem   = 12
	statThreads  = 17
	statResident = 21
)

// clockTick is the unit of the times there.
const clockTick = 10 * time.Millisecond

func listProcesses() (listing []usage, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if u, listed := readUsage(pid); listed {
			listing = append(listing, u)
		}
	}
	return listing, err
}

func readUsage(pid int) (_ usage, listed bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // empty if it has just ended
	// A process chooses its own name, brackets and spaces included.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= statResident {
		return usage{}, false
	}
	number := func(place int) int {
		n, _ := strconv.Atoi(string(fields[place]))
		return n
	}
	return usage{
		pid: pid, parent: number(statParent), group: number(statGroup), leader: number(statSession),
		// A process whose first thread has ended shows as a zombie while the others run.
		zombie:   string(fields[statState]) == "Z" && number(statThreads) == 1,
		cpuTime:  time.Duration(number(statUser)+number(statSystem)) * clockTick,
		resident: int64(number(statResident)) * int64(os.Getpagesize()),
	}, true
}

// ownMemory is the resident memory that no file backs.
func (u usage) ownMemory() (memory int64) {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(u.pid) + "/status") // empty if it has just ended
	for line := range bytes.Lines(status) {
		if bytes.HasPrefix(line, []byte("RssAnon:")) || bytes.HasPrefix(line, []byte("RssShmem:")) {
			kibibytes, _ := strconv.ParseInt(string(bytes.Fields(line)[1]), 10, 64)
			memory += kibibytes << 10
		}
	}
	return memory
}
