package load

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"mcpbridge/bridge/config"
)

const maxSize = 1 << 40

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([A-Za-z]*)$`)

func parseSize(text string) (config.Size, error) {
	if m := sizeForm.FindStringSubmatch(text); m != nil {
		number, err := strconv.ParseFloat(m[1], 64)
		for _, unit := range config.SizeUnits {
			if err != nil || !strings.EqualFold(m[2], unit.Name) && (m[2] != "" || unit.Bytes != 1) {
				continue
			}
			if number*float64(unit.Bytes) > maxSize {
				return 0, errors.New("is above the limit of 1024GiB")
			}
			return config.Size(number * float64(unit.Bytes)), nil
		}
	}
	return 0, errors.New("is not a size: write bytes, or a number with KiB, MiB, GiB, KB, MB or GB, as in 16MiB")
}
