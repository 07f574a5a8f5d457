//go:build !unix

package httpio

import "math"

// SpareFiles is how many descriptors connections may take.
func SpareFiles() int { return math.MaxInt }
