package supervisor

import (
	"slices"
	"time"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
)

// events is the instance.Observer of one server. It keeps the server's lists, history and log, and tells the supervisor's Observer.
type events struct{ *Server }

func (e events) Listed(i *instance.Instance, listing *catalog.Listing, announced []catalog.Kind, keep func(*catalog.Listing)) {
	key := i.Plan.Key
	previous := e.Listing(key)
	if previous != nil && previous.Digest == listing.Digest {
		listing = previous // all that was derived from it stays good
	}
	e.logProblems(i, previous, listing)
	if key.Owner != "" {
		e.likeness.note(listing)
	}
	keep(listing)
	switch {
	case i.IsRetired():
		return
	case key.Owner == "":
		e.Lists.Set(listing)
	case e.Lists.IsRemembered() && listing != previous: // the common lists may be out of date too
		e.Pool.StartCommon()
	}
	changed := slices.DeleteFunc(lists.AllKinds(), func(kind catalog.Kind) bool {
		return !listing.Differs(previous, kind) && !slices.Contains(announced, kind)
	})
	if listing != previous || len(changed) > 0 {
		e.observer.Listed(e.Server, key, changed)
	}
	if key.Owner != "" {
		return
	}
	if err := e.Lists.Confirm(listing); err != nil {
		e.output.Logger.Warn("the server's lists cannot be remembered: set stateDir to a folder that the bridge may write", "error", err)
	}
}

func (e events) logProblems(i *instance.Instance, previous, listing *catalog.Listing) {
	known := e.Problems(previous)
	for _, problem := range e.Problems(listing) {
		if !slices.Contains(known, problem) || !e.Lists.IsSettled() {
			e.output.Limited.Warn(i.Plan.Redact(problem))
		}
	}
}

func (e events) Started(i *instance.Instance) {
	if i.Plan.Key.Owner == "" {
		listing := e.Lists.Listing()
		e.output.Logger.Info("server ready", "protocol", revisionOf(listing), "tools", len(listing.Items(catalog.Tools)))
		e.history.succeed()
		return
	}
	for _, other := range e.Pool.Instances(i.Plan.Key.Owner) {
		if other.Status().IsFailing { // under values that its owner has since mended
			other.RetireIfUnused()
		}
	}
	if lister := e.Pool.Find(launch.Key{}); lister != nil && e.Config.PerUser() && lister.Status().IsFailing {
		lister.Retire() // the server starts only for real users
		e.observer.StateChanged(e.Server)
	}
}

func (e events) Failed(i *instance.Instance, failure instance.Failure) instance.Failure {
	if !failure.Crashed && e.PerOwner() && !e.Config.TakesCredentials() && e.Config.UserSecrets == nil && e.Status().Processes > 0 {
		failure.Reason += "; another of its processes is running, " +
			"so if it holds a port or a lock and cannot run twice, give it scope: shared"
	}
	switch {
	case failure.Crashed || e.Config.UserSecrets == nil:
	case i.Plan.User == "":
		failure.Reason += "; it was started with no real key, so it may work for a user who has given theirs"
	default:
		failure.Reason += "; it was started with the user's own key, which may be wrong"
	}
	e.Log.Add(serverlog.FromBridge, i.Plan.User, failure.Reason)
	isNews := e.history.fail(failure)
	switch {
	case failure.Crashed:
		pause := time.Until(failure.NextStart).Round(time.Millisecond)
		e.output.Limited.Warn("server ended", serverlog.UserAttr(i.Plan.User), "cause", failure.Reason, "restart_in", pause)
		return failure
	case isNews:
		e.output.Logger.Error("server failed to start; the bridge tries again, and logs this error only once",
			serverlog.UserAttr(i.Plan.User), "error", failure.Reason, "stderr", failure.Explanation)
	}
	e.dropInheritedListing(i)
	return failure
}

func (e events) WantsSignIn(i *instance.Instance) {
	e.history.wantsAccount.Store(true)
	e.dropInheritedListing(i)
}

// dropInheritedListing withdraws the tools of the server that this one replaced, once it has failed to start.
func (e events) dropInheritedListing(i *instance.Instance) {
	if i.Plan.Key.Owner == "" && !e.Lists.IsSettled() && e.Lists.Set(nil) != nil {
		e.observer.Listed(e.Server, launch.Key{}, lists.AllKinds())
	}
}

func (e events) Retrying(*instance.Instance) { e.history.retry() }

func (e events) StatusChanged(i *instance.Instance, wasFailing bool) {
	key := i.Plan.Key
	switch status := i.Status(); {
	case key.Owner == "":
		e.Lists.Settle()
		if !i.IsRetired() || e.WantsAccount() {
			e.observer.StateChanged(e.Server)
		}
	case status.IsFailing != wasFailing && (!status.IsFailing || !status.Crashed): // Lost tells of a crash
		e.observer.OwnStateChanged(e.Server, key.Owner, e.StatusFor(key))
	}
}

func (e events) Lost(i *instance.Instance, reason string) {
	if key := i.Plan.Key; key.Owner != "" {
		status := e.StatusFor(key)
		status.LastExit = reason
		if !i.Status().IsFailing {
			status.State = Idle
		}
		e.observer.Lost(e.Server, key.Owner, status)
	}
}

func (e events) Notified(i *instance.Instance, method string, params []byte) {
	e.observer.Notified(e.Server, i, method, params)
}

func (e events) Topics(i *instance.Instance) map[upstream.Topic]bool {
	return e.observer.Topics(e.Config.Name, i.Plan.Key.Owner)
}

// renewed is for a transport that replaces a process by itself.
func (e events) renewed(cause error) {
	e.output.Report("an instance ended during its call: " + cause.Error())
	e.history.fail(instance.Failure{Reason: cause.Error(), Crashed: true})
	e.history.retry()
}
