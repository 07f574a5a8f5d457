package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// Size is a number of bytes.
type Size int64

const maxSize = 1 << 40

var sizeUnits = []struct {
	name  string
	bytes Size
}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1}}

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([A-Za-z]*)$`)

// String gives the shortest exact form, such as 16MiB.
func (s Size) String() string {
	best := strconv.FormatInt(int64(s), 10) + "B"
	for _, unit := range sizeUnits {
		text := strconv.FormatInt(int64(s/unit.bytes), 10) + unit.name
		if s%unit.bytes == 0 && len(text) < len(best) {
			best = text
		}
	}
	return best
}

func parseSize(text string) (Size, error) {
	if m := sizeForm.FindStringSubmatch(text); m != nil {
		number, err := strconv.ParseFloat(m[1], 64)
		for _, unit := range sizeUnits {
			if err != nil || !strings.EqualFold(m[2], unit.name) && (m[2] != "" || unit.bytes != 1) {
				continue
			}
			if number*float64(unit.bytes) > maxSize {
				return 0, errors.New("is above the limit of 1024GiB")
			}
			return Size(number * float64(unit.bytes)), nil
		}
	}
	return 0, errors.New("is not a size: write bytes, or a number with KiB, MiB, GiB, KB, MB or GB, as in 16MiB")
}
