//go:build !unix

package httpio

import "math"

func spareFiles() int { return math.MaxInt }
