package keys_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/sqlite"
	"mcpbridge/bridge/wire/fault"
)

// faulty is a real store that counts its reads and can be made to fail.
type faulty struct {
	keys.Store
	broken            atomic.Bool
	reads, collisions atomic.Int64
}

func (f *faulty) Revision(ctx context.Context) (int64, error) {
	f.reads.Add(1)
	if f.broken.Load() {
		return 0, errors.New("broken")
	}
	return f.Store.Revision(ctx)
}

func (f *faulty) Add(ctx context.Context, key keys.Key) error {
	if f.collisions.Add(-1) >= 0 {
		return keys.ErrTaken
	}
	return f.Store.Add(ctx, key)
}

func ringWithKey(t testing.TB) (*keys.Ring, *faulty, string) {
	db, err := sqlite.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	store := &faulty{Store: db.Keys()}
	store.collisions.Store(2)
	ring := keys.NewRing(store, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { ring.Close(); _ = db.Close() })
	secret, _, err := ring.Create(t.Context(), &config.Settings{}, keys.Terms{Name: "a"})
	if err != nil {
		t.Fatal(err)
	}
	return ring, store, secret
}

func TestKeysFailClosedWhileTheStoreCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring, store, secret := ringWithKey(t)
		before, _ := ring.Verify(t.Context(), secret)
		store.broken.Store(true)
		time.Sleep(watch.Lag)
		if _, err := ring.Verify(t.Context(), secret); !fault.Is(err, fault.ServerUnavailable) {
			t.Fatalf("got %v while the store is broken", err)
		}
		store.broken.Store(false)
		time.Sleep(watch.Lag)
		if after, err := ring.Verify(t.Context(), secret); err != nil || after != before {
			t.Fatalf("got %v, %v after it recovered", after, err)
		}
	})
}

func TestAChangeIsObeyedAfterTheLagEvenIfPollingStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring, store, secret := ringWithKey(t)
		principal, _ := ring.Verify(t.Context(), secret)
		ring.Close() // as if its poller were starved
		if err := store.Disable(t.Context(), keys.HashOf(secret)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(watch.Lag)
		if _, err := ring.Resume(t.Context(), principal.Grant); !fault.Is(err, fault.Forbidden) {
			t.Fatalf("got %v", err)
		}
		select {
		case <-principal.Ended():
		default:
			t.Fatal("the principal has not ended")
		}
	})
}

func TestUnknownKeysCauseNoReads(t *testing.T) {
	t.Parallel()
	ring, store, _ := ringWithKey(t)
	before, began := store.reads.Load(), time.Now()
	for i := range 5000 {
		if _, err := ring.Verify(t.Context(), fmt.Sprint(keys.Prefix, i)); !fault.Is(err, fault.Forbidden) {
			t.Fatalf("got %v", err)
		}
	}
	if reads := store.reads.Load() - before; reads > 3+int64(time.Since(began)/(50*time.Millisecond)) {
		t.Fatalf("%d reads in %s", reads, time.Since(began))
	}
}

func BenchmarkVerify(b *testing.B) {
	ring, _, secret := ringWithKey(b)
	for b.Loop() {
		if _, err := ring.Verify(b.Context(), secret); err != nil {
			b.Fatal(err)
		}
	}
}
