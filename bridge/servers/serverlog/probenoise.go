package serverlog

import "regexp"

var (
	// The Python SDK 1.x logs every reason why server/discover is none of its requests, and its early releases crash on it.
	complaintStart = regexp.MustCompile(`Failed to validate request|Exception Group Traceback`)
	complaintRest  = regexp.MustCompile(`^(\s|$|[A-Za-z]+Request\b)`)
)

// WithoutProbeNoise returns an Add that leaves out a server's one complaint about being probed.
func (s *Stderr) WithoutProbeNoise() func(line string) {
	var began, ended bool
	return func(line string) {
		switch {
		case !began && complaintStart.MatchString(line) && s.isRecent():
			began = true
		case began && !ended && complaintRest.MatchString(line):
		default:
			ended = began
			s.Add(line)
		}
	}
}
