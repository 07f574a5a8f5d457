package upstream

import (
	"slices"
	"time"
)

const (
	// blockedAfter is how long a question must have been open for its call to count as waiting for the answer.
	// A tool that asks several things at once has sent them all by then.
	blockedAfter = time.Second
	// trialFor is how long the first call of a tool is watched for a question. Most tools that ask do so first of all.
	trialFor = 500 * time.Millisecond
)

// runningCall is a request that runs something, and so may ask or log.
type runningCall struct {
	*Pending
	sent      time.Time
	abandoned bool
	// open counts its questions that await an answer, and lastAsked is when it last asked one or got an answer.
	open      int
	lastAsked time.Time
}

// isBlocked reports whether the call only waits for an answer, and so cannot be asking.
func (c *runningCall) isBlocked() bool { return c.open > 0 && time.Since(c.lastAsked) >= blockedAfter }

// runningCalls are those of one process, by request id.
type runningCalls map[uint64]*runningCall

// where returns the calls that match, in no order.
func (all runningCalls) where(matches func(*runningCall) bool) (found []*runningCall) {
	for _, call := range all {
		if matches(call) {
			found = append(found, call)
		}
	}
	return found
}

// thatCanAsk narrows the candidates for a question to those that can be asking. It leaves none out on a guess.
func thatCanAsk(candidates []*runningCall, askers *Askers) []*runningCall {
	if askers.isComplete() {
		candidates = narrow(candidates, func(c *runningCall) bool { return askers.habitOf(c.subject) == asks })
	}
	return narrow(candidates, func(c *runningCall) bool { return !c.isBlocked() })
}

// narrow keeps the calls that match, unless none does.
func narrow(calls []*runningCall, matches func(*runningCall) bool) []*runningCall {
	if !slices.ContainsFunc(calls, matches) {
		return calls
	}
	return slices.DeleteFunc(calls, func(c *runningCall) bool { return !matches(c) })
}

// logReader picks the call that hears a log line: the newest, if all are of one conversation. It may be nil.
func logReader(candidates []*runningCall) (newest *runningCall) {
	for _, call := range candidates {
		isAlone := call.conversation == ""
		if len(candidates) > 1 && (isAlone || call.conversation != candidates[0].conversation) {
			return nil
		}
		if !call.abandoned && (newest == nil || call.frame.ID > newest.frame.ID) {
			newest = call
		}
	}
	return newest
}
