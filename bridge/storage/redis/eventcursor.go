package redis

import (
	"context"
	"strconv"
	"strings"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/sse"
)

// readEventsLua takes the reader's epoch, its position (-1 for none) and a batch's bounds.
// It returns the epoch, the position before the batch, whether events were lost, what had been delivered, and the events.
const (
	readEventsLua = openStreamLua + `
touch()
local state = redis.call('HMGET', KEYS[2], 'epoch', 'last', 'delivered')
local last, delivered, after = tonumber(state[2]) or 0, tonumber(state[3]) or 0, tonumber(ARGV[4])
local dropped, lost = last - redis.call('XLEN', KEYS[1]), 0
if after < 0 then after = delivered elseif ARGV[3] ~= state[1] or after > last then after, lost = dropped, 1 end
if after < dropped then after, lost = dropped, 1 end
local reply, size = {state[1], after, lost, delivered}, 0
while after < last and #reply - 4 < tonumber(ARGV[5]) and size < tonumber(ARGV[6]) do
  after = after + 1
  local event = redis.call('XRANGE', KEYS[1], '0-' .. after, '0-' .. after)[1]
  event = event and event[2][2] or ''
  reply[#reply + 1], size = event, size + #event
end
if #reply > 4 and after > delivered then redis.call('HSET', KEYS[2], 'delivered', after) end
return reply
`
	rewindLua = `
if redis.call('HGET', KEYS[2], 'delivered') == ARGV[1] then redis.call('HSET', KEYS[2], 'delivered', ARGV[2]) end
return 0
`
	readHeader = 4
)

type eventCursor struct {
	events   *Events
	keys     []string
	ready    chan struct{}
	stopFeed func()

	epoch           string
	after           int64
	lost            bool
	deliveredBefore int64
}

// Attach implements sse.Store. The reader's Feed runs on this node for as long as it reads.
func (e *Events) Attach(ctx context.Context, reader *sse.Reader) (sse.Cursor, error) {
	c := &eventCursor{events: e, keys: e.keys(reader.Key), ready: make(chan struct{}, 1), after: -1}
	if reader.LastEventID != "" {
		epoch, digits, _ := strings.Cut(reader.LastEventID, "-")
		if after, err := strconv.ParseUint(digits, 10, 53); err == nil {
			c.epoch, c.after = epoch, int64(after)
		} else {
			c.after = 0
		}
	}
	if _, err := c.read(ctx, 0); err != nil {
		return nil, unavailable(err)
	}
	if reader.Feed != nil {
		c.stopFeed = reader.Feed()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cursors[c.keys[0]] == nil {
		e.cursors[c.keys[0]] = map[*eventCursor]struct{}{}
	}
	e.cursors[c.keys[0]][c] = struct{}{}
	return c, nil
}

// read moves the cursor to where the events start that it returns.
func (c *eventCursor) read(ctx context.Context, count int) ([]any, error) {
	e := c.events
	reply, err := e.read.Run(ctx, e.cluster.redis, c.keys, e.arguments(c.epoch, c.after, count, sse.MaxBatchBytes)...).Slice()
	if err != nil {
		return nil, err
	}
	c.epoch, _ = reply[0].(string)
	c.after, _ = reply[1].(int64)
	c.lost = c.lost || reply[2] == int64(1)
	c.deliveredBefore, _ = reply[3].(int64)
	return reply[readHeader:], nil
}

func (c *eventCursor) Ready() <-chan struct{} { return c.ready }

func (c *eventCursor) wake() { wait.Wake(c.ready) }

func (c *eventCursor) Position() string {
	if c.lost {
		return sse.LostPosition
	}
	return c.epoch + "-" + strconv.FormatInt(c.after, 10)
}

// Next keeps the stream open through an outage, since an EventSource that gets 503 never reconnects.
func (c *eventCursor) Next(ctx context.Context) (batch []sse.Entry, over bool) {
	events, err := c.read(ctx, sse.MaxBatchEvents)
	if err != nil {
		time.AfterFunc(time.Second, c.wake)
		return nil, false
	}
	if c.lost {
		c.lost = false
		batch = append(batch, sse.Entry{ID: c.Position(), Event: sse.Gap()})
	}
	for _, event := range events {
		c.after++
		text, _ := event.(string)
		entry := sse.Entry{ID: c.Position(), Event: []byte(text)}
		if text == "" {
			entry.Event = sse.Gap()
		}
		batch = append(batch, entry)
	}
	return batch, false
}

func (c *eventCursor) Close() {
	e := c.events
	e.mu.Lock()
	delete(e.cursors[c.keys[0]], c)
	if len(e.cursors[c.keys[0]]) == 0 {
		delete(e.cursors, c.keys[0])
	}
	e.mu.Unlock()
	if c.stopFeed != nil {
		c.stopFeed()
	}
}

func (c *eventCursor) Unread() {
	// If this fails, Last-Event-ID still resumes exactly.
	c.events.rewind.Run(context.Background(), c.events.cluster.redis, c.keys, c.after, c.deliveredBefore)
}
