package cores

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

// hostTimes sums the ticks of some cores since the machine started.
type hostTimes struct{ cores, idle, total float64 }

// groupTimes is the time that the bridge's cgroup has used, and how many cores it may use, or 0 for all.
type groupTimes struct {
	used  time.Duration
	quota float64
}

// read is empty for a file that is missing.
func (m Meter) read(name string) string {
	text, _ := fs.ReadFile(m.root, name)
	return string(text)
}

// field returns the rest of the first line that starts with a prefix.
func (m Meter) field(name, prefix string) string {
	for line := range strings.Lines(m.read(name)) {
		if rest, found := strings.CutPrefix(line, prefix); found {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

// number is 0 for anything else, such as "max".
func number(text string) float64 {
	value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value
}

// allowedCores names the cores that the bridge may run on, as /proc/stat does.
func (m Meter) allowedCores() map[string]bool {
	allowed := map[string]bool{}
	for span := range strings.SplitSeq(m.field("proc/self/status", "Cpus_allowed_list:"), ",") {
		first, last, _ := strings.Cut(span, "-")
		for core := int(number(first)); core <= int(max(number(first), number(last))); core++ {
			allowed["cpu"+strconv.Itoa(core)] = true
		}
	}
	return allowed
}

func (m Meter) readHost(allowed map[string]bool) (times hostTimes) {
	const idle, ioWait, steal = 4, 5, 8 // the columns after steal repeat earlier ones
	for line := range strings.Lines(m.read("proc/stat")) {
		if name, _, _ := strings.Cut(line, " "); !allowed[name] {
			continue
		}
		columns := strings.Fields(line)
		if len(columns) <= steal {
			continue
		}
		times.cores++
		times.idle += number(columns[idle]) + number(columns[ioWait])
		for _, ticks := range columns[1 : steal+1] {
			times.total += number(ticks)
		}
	}
	return times
}

func (m Meter) readGroup() (times groupTimes) {
	folder := path.Join("sys/fs/cgroup", m.field("proc/self/cgroup", "0::"))
	quota, period, _ := strings.Cut(m.read(path.Join(folder, "cpu.max")), " ")
	if number(period) > 0 {
		times.quota = number(quota) / number(period)
	}
	times.used = time.Duration(number(m.field(path.Join(folder, "cpu.stat"), "usage_usec "))) * time.Microsecond
	return times
}
