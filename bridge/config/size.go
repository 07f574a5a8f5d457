package config

import (
	"strconv"
)

// Size is a number of bytes.
type Size int64

// SizeUnits are those that a Size is written in.
var SizeUnits = []struct {
	Name  string
	Bytes Size
}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1}}

// String gives the shortest exact form, such as 16MiB.
func (s Size) String() string {
	best := strconv.FormatInt(int64(s), 10) + "B"
	for _, unit := range SizeUnits {
		text := strconv.FormatInt(int64(s/unit.Bytes), 10) + unit.Name
		if s%unit.Bytes == 0 && len(text) < len(best) {
			best = text
		}
	}
	return best
}
