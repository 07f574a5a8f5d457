package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

const (
	manyTools   = 2000
	policyRules = 10
)

// gated has rules that every call is tried against and passes, and the ledger.
func gated() deployment {
	var rules []object
	for i := range policyRules {
		when := fmt.Sprintf(`tool.startsWith("%s") && has(args.message) && args.message == "secret-%d"`, prefix, i)
		rules = append(rules, object{"name": "rule-" + strconv.Itoa(i), "when": when, "effect": "deny"})
	}
	return deployment{settings: object{"policy": rules}, ledger: true}
}

// everyInterface gives each way to call a tool, or to move a file. The first is the baseline.
func everyInterface(tool string) []userRoute {
	rest := "/tools/" + prefix + tool
	return []userRoute{
		{name: "REST", path: rest, flags: []string{"-rest"}},
		{name: "`/mcp` 2025", path: "/mcp"},
		{name: "`/mcp` 2026", path: "/mcp", flags: []string{"-modern"}},
		{name: "`/sse`", path: "/sse", flags: []string{"-sse"}},
		{name: "`/functions`", path: "/functions/" + prefix + tool, flags: []string{"-function"}},
		{name: "REST, with a policy and the ledger", path: rest, flags: []string{"-rest"}, deployment: gated()},
		{name: "`PUT /files`", path: "/files", flags: []string{"-file", "PUT"}},
		{name: "`GET /files`", path: "/files", flags: []string{"-file", "GET"}},
	}
}

func amongManyTools() []userRoute {
	many, count := deployment{tools: manyTools}, strconv.Itoa(manyTools)
	return []userRoute{
		{"2,000 tools: a REST call", "/tools/" + prefix + "echo", []string{"-rest"}, many},
		{"2,000 tools: `GET /tools`", "/tools", []string{"-rest", "-list", count}, many},
		{"2,000 tools: `tools/list`", "/mcp", []string{"-list", count}, many},
		{"2,000 tools: `GET /functions`", "/functions", []string{"-function", "-list", count}, many},
	}
}

func (r *rig) interfaces(ctx context.Context) (section, error) {
	duration := r.duration / 4
	s := section{Title: "Every interface, for a signed-in user", Method: fmt.Sprintf(
		"Small requests come from 32 callers, for %s. The time for 5 MB is the median of 7 requests from one caller.", duration)}
	smallRoutes, largeRoutes := slices.Concat(everyInterface("echo"), amongManyTools()), everyInterface("big")
	small, err := interleave(r.rounds, smallRoutes, func(u userRoute) (sample, error) {
		return r.sampleUser(ctx, u, "-c", "32", "-warm", (duration / 4).String(), "-d", duration.String())
	})
	if err != nil {
		return s, err
	}
	large, err := interleave(r.rounds, largeRoutes, func(u userRoute) (sample, error) {
		return r.sampleUser(ctx, u, "-big", strconv.Itoa(largeResult), "-n", "7")
	})
	if err != nil {
		return s, err
	}
	s.line("Interface", "Requests/s", "p99 (ms)", "Over REST's", "5 MB (ms)", "Over REST's", "Peak for 5 MB (MiB)")
	for i, u := range smallRoutes {
		rates, ofLarge := pick(small[i], rate), []string{"", "", ""}
		if i < len(large) {
			times := pick(large[i], p50)
			ofLarge = []string{times.format(1), times.over(pick(large[0], p50)).format(2), pick(large[i], peak).format(0)}
		}
		ofSmall := []string{u.name, rates.format(0), pick(small[i], p99).format(2), rates.over(pick(small[0], rate)).format(2)}
		s.line(slices.Concat(ofSmall, ofLarge)...)
	}
	return s, nil
}
