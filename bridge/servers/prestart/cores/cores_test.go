package cores

import (
	"fmt"
	"io/fs"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

// machine is Linux's files after some seconds. In each, the cgroup has used a time, and each core was idle for so many ticks of 100.
func machine(allowed, quota string, used time.Duration, elapsed int, idle ...int) fstest.MapFS {
	stat := "cpu  1 2 3 4 5 6 7 8 0 0\n"
	for core, ticks := range idle {
		stat += fmt.Sprintf("cpu%d %d 0 0 %d 0 0 0 0 0 0\n", core, elapsed*(100-ticks), elapsed*ticks)
	}
	return fstest.MapFS{
		"proc/stat":                  {Data: []byte(stat)},
		"proc/self/status":           {Data: []byte("Name:\tbridge\nCpus_allowed_list:\t" + allowed + "\n")},
		"proc/self/cgroup":           {Data: []byte("0::/pod\n")},
		"sys/fs/cgroup/pod/cpu.max":  {Data: []byte(quota + " 100000\n")},
		"sys/fs/cgroup/pod/cpu.stat": {Data: fmt.Appendf(nil, "usage_usec %d\n", int64(elapsed)*used.Microseconds())},
	}
}

type changing struct {
	before, after fs.FS
	at            time.Time
}

func (c changing) Open(name string) (fs.File, error) {
	if time.Now().Before(c.at) {
		return c.before.Open(name)
	}
	return c.after.Open(name)
}

func TestMeterWantsRoomForAWholeStart(t *testing.T) {
	for name, c := range map[string]struct {
		allowed, quota string
		used           time.Duration
		idle           []int
		want           bool
	}{
		"two idle cores":                  {"0-1", "max", 0, []int{90, 95}, true},
		"one of two is busy":              {"0-1", "max", 0, []int{0, 100}, false},
		"two of four are busy":            {"0-3", "max", 0, []int{0, 0, 100, 100}, true},
		"a single idle core":              {"0", "max", 0, []int{80}, true},
		"only forbidden cores are idle":   {"0,3", "max", 0, []int{0, 100, 100, 0}, false},
		"the container's quota is in use": {"0-3", "200000", time.Second, []int{0, 100, 100, 100}, false},
		"the container's quota is free":   {"0-3", "200000", time.Second / 10, []int{90, 100, 100, 100}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				files := changing{
					before: machine(c.allowed, c.quota, c.used, 0, c.idle...), after: machine(c.allowed, c.quota, c.used, 1, c.idle...),
					at: time.Now().Add(time.Second),
				}
				if got := (Meter{files}).IsIdleFor(t.Context(), time.Second); got != c.want {
					t.Errorf("idle = %v", got)
				}
			})
		})
	}
}

func TestMeterTakesUnknownCoresForIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if !(Meter{fstest.MapFS{}}).IsIdleFor(t.Context(), time.Second) {
			t.Error("nothing would ever start ahead on macOS")
		}
	})
}
