package redis_test

import (
	"testing"
	"time"

	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/redis"
)

func limiterForms() forms[rules.Limiter] {
	return forms[rules.Limiter]{"memory": inMemory(rules.NewLimiter), "Redis": onRedis((*redis.Cluster).Limiter)}
}

func limit(name, subject string, calls int, period time.Duration) rules.Limit {
	return rules.Limit{Name: name, Subject: subject, Rate: config.Rate{Calls: calls, Period: period}}
}

func take(t *testing.T, limiter rules.Limiter, limits ...rules.Limit) *rules.Refusal {
	return must(limiter.Take(t.Context(), limits))
}

func TestASharedLimitAdmitsExactlyItsCalls(t *testing.T) {
	limiterForms().run(t, func(t *testing.T, here, there rules.Limiter) {
		admits := func(l rules.Limiter) bool { return take(t, l, limit("global", "", 37, 24*time.Hour)) == nil }
		equal(t, winners(100, here, there, admits), 37)
		equal(t, take(t, here) == nil, true)
	})
}

func TestARefusedCallUsesNoLimitAndNamesTheLongestWait(t *testing.T) {
	limiterForms().run(t, func(t *testing.T, here, there rules.Limiter) {
		global := limit("global", "", 2, time.Hour)
		ann, bob := limit("principal", "ann", 1, time.Hour), limit("principal", "bob", 1, time.Hour)
		equal(t, take(t, here, global, ann) == nil, true)
		equal(t, take(t, there, global, ann).Limit, ann)
		equal(t, take(t, there, global, bob) == nil, true)
		equal(t, take(t, here, ann, global).Limit, ann)
		equal(t, take(t, here, global, ann).Limit, ann)
		equal(t, take(t, here, global).RetryAfter.Round(5*time.Minute), 30*time.Minute)
		equal(t, take(t, here, limit("tool", "ann", 1, time.Hour)) == nil, true)
	})
}

func TestACallPassesAfterRetryAfter(t *testing.T) {
	limiterForms().run(t, func(t *testing.T, here, there rules.Limiter) {
		brief := limit("global", "", 2, 400*time.Millisecond)
		var refusal *rules.Refusal
		eventually(t, "the limit is used up", func() bool { refusal = take(t, here, brief); return refusal != nil })
		time.Sleep(refusal.RetryAfter) // the promise under test
		equal(t, take(t, there, brief) == nil, true)
	})
}

func TestAReserveIsLeftInTheSameBucket(t *testing.T) {
	limiterForms().run(t, func(t *testing.T, here, there rules.Limiter) {
		whole := limit("global", "", 20, 24*time.Hour)
		most := whole
		most.Reserve = 3
		equal(t, winners(40, here, there, func(l rules.Limiter) bool { return take(t, l, most) == nil }), 17)
		equal(t, winners(40, here, there, func(l rules.Limiter) bool { return take(t, l, whole) == nil }), 3)
	})
}
