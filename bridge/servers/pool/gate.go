package pool

import (
	"context"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
)

const (
	// assumedMemory is what a server's process counts as until one has been measured.
	assumedMemory = 64 << 20
	// maxUnmeasured is the default of maxProcesses where the machine's memory is not known.
	maxUnmeasured = 64
)

// gate is the Starter that takes one server's processes through an Admission.
type gate struct {
	admission *Admission
	next      launch.Starter
	isRemote  bool
	// limits are those that each process counts against.
	limits []*limit
	// expected is the mean memory of the server's processes, or 0 until one has been measured.
	expected atomic.Int64
}

func (g *gate) Start(ctx context.Context, request launch.Request) (*launch.Process, error) {
	s := &slot{
		gate: g, claimant: request.Plan.Claimant, occupant: request.Occupant, isPermanent: request.Plan.IsPermanent(),
		arrived: time.Now(), cancelled: ctx.Done(), granted: make(chan struct{}), exited: make(chan struct{}),
	}
	process, err := g.start(ctx, s, request)
	if err != nil {
		g.admission.leave(s)
		return nil, err
	}
	process.Slot = s
	go func() {
		<-process.Conn.Done()
		g.admission.leave(s)
	}()
	return process, nil
}

func (g *gate) start(ctx context.Context, s *slot, request launch.Request) (*launch.Process, error) {
	if err := g.admission.enter(ctx, s); err != nil {
		return nil, err
	}
	request.Occupant.Admitted()
	request.Dialed = func(transport upstream.Transport) { s.transport.Store(&transport) }
	process, err := g.next.Start(ctx, request)
	if err != nil {
		return nil, err
	}
	var first reading
	if g.expected.Load() == 0 {
		first = s.read()
	}
	g.admission.update(func() {
		s.phase = running
		if s.record(first, g.admission.memory) {
			g.expect(first.Memory)
		}
	})
	return process, nil
}

func (g *gate) expect(measured ...int64) {
	var sum int64
	for _, memory := range measured {
		sum += memory
	}
	g.expected.Store(sum / int64(len(measured)))
}

// need is what a new process takes of a limit.
func (g *gate) need(l *limit) int64 {
	if l != g.admission.memory {
		return 1
	}
	if expected := g.expected.Load(); expected > 0 {
		return min(expected, l.Limit())
	}
	return min(assumedMemory, l.Limit())
}
