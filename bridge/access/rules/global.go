package rules

import (
	"context"
	"slices"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
)

// The last calls in the global bucket are a reserve, of which each user and each group may take only an allowance.
// Busy callers thus get the whole rate at which the bucket refills, and still cannot empty it for the others.
const (
	globalLimit = "global"
	// Each is a part of the global limit, one in so many. The reserve against a group lies within that against a user.
	userReserve  = 5
	groupReserve = 10
	allowance    = 25
	// minReserve leaves a call after the least allowance, which is one.
	minReserve = 2
)

// isShared reports whether a claimant must leave a reserve. The global limit, if there is one, is the first.
func isShared(by share.Claimant, limits []Limit) bool {
	return limits[0].Name == globalLimit && !by.Sole && !by.Admin
}

// take charges limits, and goes into the global reserve only when nothing else is left.
func (r *Rules) take(ctx context.Context, by share.Claimant, limits []Limit) (*Refusal, error) {
	if !isShared(by, limits) {
		return r.limiter.Take(ctx, limits)
	}
	refusal, err := r.limiter.Take(ctx, leaving(userReserve, limits))
	if refusal == nil || refusal.Limit.Name != globalLimit {
		return refusal, err
	}
	for _, way := range waysIntoReserve(by, limits) {
		next, err := r.limiter.Take(ctx, way)
		if next == nil {
			return nil, err
		}
		refusal.RetryAfter = min(refusal.RetryAfter, next.RetryAfter)
	}
	return refusal, nil
}

// refund gives the allowances back too, since the call may have drawn on them.
func (r *Rules) refund(ctx context.Context, by share.Claimant, limits []Limit) {
	if isShared(by, limits) {
		ways := waysIntoReserve(by, limits)
		limits = ways[len(ways)-1]
	}
	r.limiter.Refund(ctx, limits)
}

// waysIntoReserve lists the sets of limits of which any one admits a call. The last has every bucket.
func waysIntoReserve(by share.Claimant, limits []Limit) [][]Limit {
	global := limits[0].Rate
	rate := config.Rate{Calls: max(1, global.Calls/allowance), Period: global.Period}
	asUser := append(slices.Clip(limits), Limit{Name: "user-allowance", Subject: by.Name, Rate: rate})
	if by.Group == "" {
		return [][]Limit{asUser}
	}
	asGroup := append(slices.Clip(asUser), Limit{Name: "group-allowance", Subject: by.Group, Rate: rate})
	return [][]Limit{leaving(groupReserve, asUser), asGroup}
}

// leaving returns the limits with a part of the global one reserved. One call always fits a full bucket.
func leaving(part int, limits []Limit) []Limit {
	limits = slices.Clone(limits)
	calls := limits[0].Rate.Calls
	limits[0].Reserve = min(max(minReserve, calls/part), calls-1)
	return limits
}
