package async

import (
	"strconv"
	"strings"
	"time"
)

// Preferences are what a request asks for in its Prefer headers (RFC 7240).
type Preferences struct {
	Async bool
	// wait is how long the reply to a background call may be held back for its outcome.
	wait time.Duration
}

// ReadPreferences ignores what it does not understand, as the RFC says to.
func ReadPreferences(headers []string) (p Preferences) {
	for _, header := range headers {
		for preference := range strings.SplitSeq(header, ",") {
			preference, _, _ = strings.Cut(preference, ";")
			name, value, _ := strings.Cut(preference, "=")
			switch name := strings.TrimSpace(name); {
			case strings.EqualFold(name, "respond-async"):
				p.Async = true
			case strings.EqualFold(name, "wait") && p.wait == 0:
				p.wait = readSeconds(value)
			}
		}
	}
	return p
}

// readSeconds takes a fraction too, since a browser cannot spare a connection for a whole second.
func readSeconds(text string) time.Duration {
	seconds, err := strconv.ParseFloat(strings.Trim(text, " \t\""), 64)
	if err == nil && seconds > 0 {
		return time.Duration(min(seconds, MaxWait.Seconds()) * float64(time.Second))
	}
	return 0
}

// applied is the value of Preference-Applied for a background call.
func (p Preferences) applied() string {
	if p.wait == 0 {
		return "respond-async"
	}
	return "respond-async, wait=" + strconv.FormatFloat(p.wait.Seconds(), 'f', -1, 64)
}
