package supervisor

import (
	"cmp"
	"time"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/tools/catalog"
)

// State is where a server stands.
type State string

// The states of a server.
const (
	Starting State = "starting"
	Ready    State = "ready"
	// Degraded is a server of which some processes work and others fail.
	Degraded State = "degraded"
	// Restarting follows the end of a process that was working.
	Restarting State = "restarting"
	// Failed follows a start that did not succeed. It is tried again unless the settings are at fault.
	Failed State = "failed"
	// Idle is a server that has no process in use now, and starts one when it is called.
	Idle     State = "idle"
	Disabled State = "disabled"
)

// Usable reports whether a call would be served without waiting for a restart.
func (s State) Usable() bool { return s == Ready || s == Idle }

// Status is a snapshot of a server.
type Status struct {
	Name     string
	State    State
	Protocol string
	// Tools and Problems depend on who asks, so they are the Routing's to fill in.
	Tools    int
	Problems []string
	// Processes are those that are ready, and Failing those whose last start failed.
	Processes, Failing int
	Restarts           int
	LastExit           string
	// Explanation is the line of stderr that most likely says why the last start failed. Like Stderr, it is for operators.
	Explanation string
	NextRestart time.Time
	Stderr      []string
}

// ExplainedExit is LastExit with its Explanation.
func (s Status) ExplainedExit() string {
	if s.Explanation == "" || s.LastExit == "" {
		return s.LastExit
	}
	return s.LastExit + ": " + s.Explanation
}

// Status describes the server with all of its users' processes, for the operator.
func (s *Server) Status() Status {
	status, isStartable := s.configuredStatus()
	status.Stderr = s.Log.LastOfServer()
	if !isStartable {
		return status
	}
	restarts, last := s.history.read()
	status.Restarts, status.LastExit, status.Explanation = restarts, last.Reason, last.Explanation
	for _, i := range s.Pool.All() {
		now := i.Status()
		status.Protocol = cmp.Or(status.Protocol, revisionOf(i.Listing()))
		switch state := s.stateOf(i, now); {
		case state == Ready:
			status.Processes++
		case state == Failed:
			status.Failing++
			status.State, status.NextRestart = Failed, now.NextStart
		case status.State != Failed && state != Idle && i.Plan.Key.Owner == "":
			// That one user's process is starting or restarting says nothing about the server.
			status.State, status.NextRestart = state, now.NextStart
		}
	}
	switch {
	case status.Processes > 0 && status.Failing > 0:
		status.State = Degraded
	case status.Processes > 0:
		status.State = Ready
	case status.State == Idle && !s.Lists.IsSettled():
		status.State = Starting
	}
	return status
}

// StatusFor describes the server as the owner of a key may know it, with nothing of other users' processes.
func (s *Server) StatusFor(key launch.Key) Status {
	if !s.PerOwner() {
		return s.Status()
	}
	status, isStartable := s.configuredStatus()
	if !isStartable {
		return status
	}
	own := cmp.Or(s.Pool.Find(key), s.Pool.Find(launch.Key{}))
	if own == nil {
		return status
	}
	now := own.Status()
	status.Protocol = cmp.Or(status.Protocol, revisionOf(own.Listing()))
	status.State, status.Restarts = s.stateOf(own, now), now.Restarts
	status.LastExit, status.Explanation, status.NextRestart = now.Reason, now.Explanation, now.NextStart
	return status
}

func (s *Server) configuredStatus() (status Status, isStartable bool) {
	status = Status{Name: s.Config.Name, State: Idle, Protocol: revisionOf(s.Lists.Listing())}
	switch {
	case s.Config.Disabled:
		status.State = Disabled
	case s.Config.Error != "":
		status.State, status.LastExit = Failed, s.Config.Error
	}
	return status, s.Config.Startable()
}

func (s *Server) stateOf(i *instance.Instance, status instance.Status) State {
	isLister := s.PerOwner() && i.Plan.Key.Owner == ""
	switch {
	case status.State == instance.Ready, status.State == instance.Draining && !status.IsRestarting:
		return Ready
	case status.IsFailing && !status.Crashed:
		return Failed
	case !status.IsWanted, isLister && s.Lists.IsSettled():
		return Idle
	case status.IsFailing:
		return Restarting
	}
	return Starting
}

// Unavailable says why the server cannot take a call under a key now.
func (s *Server) Unavailable(key launch.Key) error {
	status, _ := s.configuredStatus()
	if s.Config.Startable() {
		status = s.StatusFor(key)
	}
	if status.State == Starting {
		return instance.StillStarting(s.Config.Name)
	}
	reason := cmp.Or(status.LastExit, "it is "+string(status.State))
	return instance.Unavailable(s.Config.Name, instance.Failure{Reason: reason, NextStart: status.NextRestart})
}

func revisionOf(listing *catalog.Listing) string {
	if listing == nil {
		return ""
	}
	return listing.Revision
}
