package main

import (
	"fmt"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/sandbox"
)

// reachOf is nil unless the server is confined by default.
func reachOf(server *config.Server) *config.Reach {
	if !server.Confined {
		return nil
	}
	reach := &config.Reach{Read: []string{}, Write: []string{"${serverDir}"}}
	if server.Scope != config.ScopeShared {
		reach.Write = append(reach.Write, "${userDir}")
	}
	named := sandbox.ReachOf(server)
	for _, path := range named.Read {
		reach.Read = append(reach.Read, server.Mask(path))
	}
	for _, path := range named.Write {
		reach.Write = append(reach.Write, server.Mask(path))
	}
	return reach
}

// describeReach finishes the sentence "the command reaches".
func describeReach(server *config.Server) string {
	if reach := reachOf(server); reach != nil {
		text := describeGrants(reach.Read, reach.Write, "the network")
		for _, database := range sandbox.ReachOf(server).Cramped() {
			text += "; " + quoteWords([]string{server.Mask(database)}) + " " + sandbox.CrampedAdvice
		}
		return text
	}
	box := server.Report().Sandbox
	if box == nil {
		return "all that the bridge does (it is not confined)"
	}
	return describeGrants(box.Read, box.Write, strings.Trim(fmt.Sprint(box.Connect), "[]"))
}

func describeGrants(read, write []string, network string) string {
	parts := []string{quoteWords(write), network}
	if len(read) > 0 {
		parts = append(parts, quoteWords(read)+" (read only)")
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return "only its installation"
	}
	return strings.Join(parts, ", ")
}
