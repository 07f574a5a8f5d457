package jobs

import (
	"context"
	"strings"
	"time"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxKeys = 100_000
	// maxClaims bounds the tries at a key whose jobs keep being turned away just then.
	maxClaims = 100
	// pendingMark ends a key's value until its job is known to have run. A job is archived before its key is stored,
	// so a pending key whose job cannot be found was stored for nothing, as when the reply to that write was lost.
	pendingMark = " pending"
)

// Key is the digests of an idempotency key and of the request that came with it.
type Key struct{ Name, Request string }

func newKey(text, owner, tool string, arguments []byte) *Key {
	if text == "" {
		return nil
	}
	return &Key{storage.Key(owner, text), storage.Key(tool, string(rawjson.Canonical(arguments)))}
}

func (k *Key) ran(id string) []byte     { return []byte(k.Request + " " + id) }
func (k *Key) pending(id string) []byte { return append(k.ran(id), pendingMark...) }

// read returns the job that a stored value stands for. same says that it was made by this request.
func (k *Key) read(value []byte) (id string, pending, same bool) {
	request, rest, _ := strings.Cut(string(value), " ")
	id, pending = strings.CutSuffix(rest, pendingMark)
	return id, pending, request == k.Request
}

// keys keeps which job each idempotency key stands for.
type keys struct {
	table     storage.Table
	retention time.Duration
}

// finder returns the job of an id. One that is gone is errOutcomeGone if it is known to have run, and otherwise NotFound.
type finder func(id string) (*Job, error)

var (
	errOutcomeGone = fault.New(fault.Conflict, "a call with this Idempotency-Key has run, and its outcome is no longer kept")
	errOtherTerms  = fault.New(fault.InvalidArguments,
		"this Idempotency-Key was used with other rights, claims or headers than this request has: use a new key for each call")
)

// claim makes a record's key stand for its job. If the key stands for another already, claim finds and returns that one.
func (k keys) claim(ctx context.Context, record *Record, find finder) (_ *Job, err error) {
	key := record.Key
	if key == nil {
		return nil, nil
	}
	defer fault.Recover(&err)
	table := k.table.Of(record.Owner)
	for range maxClaims {
		existing, err := table.Add(ctx, key.Name, key.pending(record.ID), runningTTL)
		if err != nil || existing == nil {
			return nil, err
		}
		firstID, pending, same := key.read(existing)
		first, err := find(firstID)
		isUnused := pending && fault.Is(err, fault.NotFound)
		switch {
		case !same && !isUnused:
			return nil, fault.New(fault.InvalidArguments,
				"this Idempotency-Key was used for another tool or other arguments: use a new key for each call")
		case !fault.Is(err, fault.NotFound):
			return first, err
		case !isUnused:
			return nil, errOutcomeGone
		}
		if swapped, err := table.Swap(ctx, key.Name, existing, key.pending(record.ID), runningTTL); swapped || err != nil {
			return nil, err
		}
	}
	return nil, fault.New(fault.Overloaded, "other calls with this Idempotency-Key keep being refused: try again")
}

// holder returns the id of the job that a key stands for, if that was made by the same request, or "".
func (k keys) holder(ctx context.Context, key *Key) string {
	if key == nil {
		return ""
	}
	existing, _ := k.table.Get(ctx, key.Name) // at worst a repeat is refused
	if id, _, same := key.read(existing); same {
		return id
	}
	return ""
}

// find returns the id of the job that an owner's key stands for, or "".
func (k keys) find(ctx context.Context, owner, text string) (string, error) {
	key := newKey(text, owner, "", nil)
	existing, err := k.table.Get(ctx, key.Name)
	id, _, _ := key.read(existing)
	return id, err
}

// settle starts the time for which an ended job's key is kept, or frees the key if nothing ran.
func (k keys) settle(ctx context.Context, ending *Record) error {
	key := ending.Key
	if key == nil {
		return nil
	}
	var value []byte
	if ending.mayHaveRun {
		value = key.ran(ending.ID)
	}
	_, err := k.table.Of(ending.Owner).Swap(ctx, key.Name, key.pending(ending.ID), value, k.retention)
	return err
}
