package redis

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/access/rules"
)

// takeCallLua keeps, for each bucket, the microsecond of Redis's clock at which it will be full again.
// It takes each bucket's cost of one call and its period, less the cost of its reserve,
// and returns the bucket with the longest wait (0 for none) and that wait.
const takeCallLua = `
local time = redis.call('TIME')
local now, debts, refused, longest = time[1] * 1000000 + time[2], {}, 0, 0
for i, key in ipairs(KEYS) do
  local period = tonumber(ARGV[2 * i])
  debts[i] = math.max((tonumber(redis.call('GET', key)) or 0) - now, 0) + ARGV[2 * i - 1]
  if debts[i] - period > longest then refused, longest = i, debts[i] - period end
end
if refused == 0 then
  for i, key in ipairs(KEYS) do
    redis.call('SET', key, string.format('%.0f', now + debts[i]), 'PX', math.ceil(debts[i] / 1000) + 1)
  end
end
return {refused, longest}
`

// refundCallLua takes the same arguments.
const refundCallLua = `
for i, key in ipairs(KEYS) do
  if redis.call('EXISTS', key) == 1 then redis.call('DECRBY', key, ARGV[2 * i - 1]) end
end
return 0
`

type limiter struct {
	cluster *Cluster
	take    *redis.Script
}

// Limiter returns the rate limits that all nodes share.
func (c *Cluster) Limiter() rules.Limiter { return limiter{c, redis.NewScript(takeCallLua)} }

func (l limiter) Take(ctx context.Context, limits []rules.Limit) (*rules.Refusal, error) {
	if len(limits) == 0 {
		return nil, nil
	}
	buckets, arguments := l.bucketsOf(limits)
	reply, err := l.take.Run(ctx, l.cluster.redis, buckets, arguments...).Int64Slice()
	if err != nil || reply[0] == 0 {
		return nil, unavailable(err)
	}
	return &rules.Refusal{Limit: limits[reply[0]-1], RetryAfter: time.Duration(reply[1]) * time.Microsecond}, nil
}

func (l limiter) Refund(ctx context.Context, limits []rules.Limit) {
	buckets, arguments := l.bucketsOf(limits)
	l.cluster.redis.Eval(ctx, refundCallLua, buckets, arguments...) // after a failure, the bucket refills as usual
}

func (l limiter) bucketsOf(limits []rules.Limit) (buckets []string, arguments []any) {
	for _, limit := range limits {
		period := limit.Rate.Period.Microseconds()
		buckets = append(buckets, l.cluster.key(fmt.Sprintf("limit:%s:%d/%d:%s", limit.Name, limit.Rate.Calls, period, limit.Subject)))
		cost := period / int64(limit.Rate.Calls)
		arguments = append(arguments, cost, period-int64(limit.Reserve)*cost)
	}
	return buckets, arguments
}
