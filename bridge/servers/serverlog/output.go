package serverlog

import (
	"log/slog"

	"mcpbridge/bridge/access/auth"
)

// Output is where the text about one server goes.
type Output struct {
	Log *Log
	// Logger is the bridge's, and Limited the same for what the server can cause at any rate.
	Logger, Limited *slog.Logger
}

// NewOutput makes the output of a server. Its log outlasts reloads.
func NewOutput(name string, log *Log, bridgeLog *slog.Logger) *Output {
	logger := bridgeLog.With("server", name)
	return &Output{Log: log, Logger: logger, Limited: slog.New(&floodGuard{Handler: logger.Handler()})}
}

// Report tells the operator something about one of the server's processes.
func (o *Output) Report(text string) { o.Limited.Warn(o.Log.Add(FromBridge, "", text)) }

// NewStderr takes the lines of one process, which may be a user's. redact masks its secrets.
func (o *Output) NewStderr(user string, redact func(string) string) *Stderr {
	return &Stderr{output: o, user: user, redact: redact}
}

// UserAttr names a process's owner in the bridge's log. For nobody it is empty, and so left out.
func UserAttr(owner string) slog.Attr {
	if owner == "" {
		return slog.Attr{}
	}
	return slog.String("user", auth.LabelOf(owner))
}
