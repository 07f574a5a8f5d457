package upstream

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
)

const (
	// maxQueuedFrames is reached only by a server that keeps asking while it reads nothing.
	maxQueuedFrames = 1 << 16
	maxBatchBytes   = 64 << 10
	bufferBytes     = 8 << 10
)

// Child is a running server with standard streams.
type Child interface {
	Stdin() io.WriteCloser
	Stdout() io.Reader
	// Wait returns how the child ended.
	Wait() error
	Stop()
	Close()
}

// Pipe is the stdio transport.
type Pipe struct {
	child     Child
	maxResult config.Size

	mu      sync.Mutex
	queue   []*Frame
	flooded bool
	wake    chan struct{}
}

// NewPipe speaks to a child, accepting messages of up to maxResult bytes.
func NewPipe(child Child, maxResult config.Size) *Pipe {
	return &Pipe{child: child, maxResult: maxResult, wake: make(chan struct{}, 1)}
}

// Send implements Transport.
func (p *Pipe) Send(frame *Frame) {
	p.mu.Lock()
	if len(p.queue) < maxQueuedFrames {
		p.queue = append(p.queue, frame)
	} else if !p.flooded {
		p.flooded = true
		go p.child.Stop()
	}
	p.mu.Unlock()
	wait.Wake(p.wake)
}

// Stop implements Transport.
func (p *Pipe) Stop() { p.child.Stop() }

// TimedOut passes the news to a child that keeps a deadline itself.
func (p *Pipe) TimedOut() { tellTimedOut(p.child) }

// Usage measures the child, for UsageOf.
func (p *Pipe) Usage() (memory int64, cpuTime time.Duration) {
	usage := UsageOf(p.child)
	return usage.Memory, usage.CPUTime
}

// Run implements Transport.
func (p *Pipe) Run(receiver Receiver) error {
	ended := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { p.write(receiver, ended) })

	p.read(receiver)
	p.child.Stop()
	close(ended)
	p.child.Close()
	writer.Wait()
	return p.child.Wait()
}

func (p *Pipe) read(receiver Receiver) {
	lines := jsonrpc.NewLineReader(p.child.Stdout(), int64(p.maxResult))
	for {
		line, err := lines.Next()
		if err == nil {
			receiver.Receive(line, 0)
			continue
		}
		tooLong, ok := errors.AsType[*jsonrpc.TooLongError](err)
		if !ok {
			return
		}
		receiver.Fail(replyID(tooLong.Outline), ResultTooLarge(p.maxResult))
	}
}

// ResultTooLarge is the failure of a call whose reply is over the limit.
func ResultTooLarge(limit config.Size) error {
	return fault.New(fault.ServerFailed, "the server's reply is over the limit of %s: raise --max-result (maxResult)", limit)
}

// write sends all that has queued up in few system calls, which spares the child as much as the bridge.
func (p *Pipe) write(receiver Receiver, ended <-chan struct{}) {
	buffer := make([]byte, 0, bufferBytes)
	for {
		select {
		case <-p.wake:
		case <-ended:
			return
		}
		runtime.Gosched() // callers that are ready to run join this batch
		lines, ids := p.claimBatch(buffer)
		if ids == nil {
			continue
		}
		written, err := p.child.Stdin().Write(lines)
		if err == nil {
			continue
		}
		if written == 0 {
			for _, id := range ids {
				receiver.Fail(id, ErrNotSent)
			}
		}
		p.child.Stop()
		return
	}
}

// claimBatch leaves what is over maxBatchBytes unclaimed, so that its senders can still take it back.
func (p *Pipe) claimBatch(lines []byte) (_ []byte, ids []uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := 0
	for ; taken < len(p.queue) && len(lines) < maxBatchBytes; taken++ {
		if text := p.queue[taken].Claim(); text != nil {
			lines = append(append(lines, text...), '\n')
			ids = append(ids, p.queue[taken].ID)
		}
	}
	p.queue = slices.Delete(p.queue, 0, taken)
	if len(p.queue) > 0 {
		wait.Wake(p.wake)
	}
	return lines, ids
}
