package serverlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxHeldLines = 200
	// minSecretLength keeps values such as "1" and "true" from blotting out ordinary text.
	minSecretLength = 6
)

// Stderr keeps a process's stderr out of the bridge's log until it has started. A start that fails is then told in one line.
type Stderr struct {
	output *Output
	user   string
	redact func(string) string

	mu         sync.Mutex
	lines      []string
	releasedAt time.Time
}

// Add takes one line.
func (s *Stderr) Add(line string) {
	line = s.output.Log.Add(FromServer, s.user, s.redact(line))
	if line == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lines = append(s.lines[max(0, len(s.lines)-maxHeldLines+1):], line)
	if !s.releasedAt.IsZero() {
		s.output.Limited.Info("stderr", UserAttr(s.user), "line", line)
	}
}

// Release logs the lines so far, and each later one as it comes.
func (s *Stderr) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.releasedAt.IsZero() {
		s.releasedAt = time.Now()
		for _, line := range s.lines {
			s.output.Limited.Info("stderr", UserAttr(s.user), "line", line)
		}
	}
}

// isRecent reports whether the process is starting, or has only just started. Its stderr may be read later than its replies.
func (s *Stderr) isRecent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.releasedAt.IsZero() || time.Since(s.releasedAt) < time.Minute
}

// MayShowRefusal reports whether the process has said that it was refused something, or has said nothing.
func (s *Stderr) MayShowRefusal() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.lines) == 0 || slices.ContainsFunc(s.lines, namesRefusal.MatchString)
}

var (
	namesRefusal = regexp.MustCompile(`(?i)EACCES|EPERM|denied|not permitted|read-?only|unable to open|no such|` +
		`not found|cannot find|no module`)
	namesTrouble = regexp.MustCompile(
		`(?i)error|exception|fatal|panic|cannot|can't|failed|not found|no such|denied|missing|required|invalid`)
	// saysLittle matches stack frames, the source lines that Node quotes, and npm's remarks around its error.
	saysLittle = regexp.MustCompile(`^\s|^throw |^Node\.js v|^[\]})^]|^npm (warn|notice|error code)|^\S+:\d+$|(?i)^\W*warn`)
)

// Explanation picks the line that most likely says why the process ended.
func (s *Stderr) Explanation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	telling := slices.DeleteFunc(slices.Clone(s.lines), saysLittle.MatchString)
	if len(telling) == 0 {
		telling = s.lines
	}
	if len(telling) == 0 {
		return ""
	}
	// Python ends a trace with its error, and the others begin with it.
	isPython := slices.ContainsFunc(telling, func(line string) bool { return strings.HasPrefix(line, "Traceback") })
	if first := slices.IndexFunc(telling, namesTrouble.MatchString); first >= 0 && !isPython {
		return telling[first]
	}
	return telling[len(telling)-1]
}

// Redactor masks secrets in text that a server wrote.
func Redactor(secrets []string) func(string) string {
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	secrets = strings.FieldsFunc(strings.Join(secrets, "\n"), isLineEnd) // output is masked a line at a time
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			pairs = append(pairs, secret, "***")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}
