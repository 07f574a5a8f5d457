package sqlite

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

// BenchmarkKeyedCall makes the writes of one call with an idempotency key, and drops the result that is 1,000 calls older.
func BenchmarkKeyedCall(b *testing.B) {
	for _, size := range []int{200, 100_000} {
		for _, mode := range []string{"OFF", "ON"} {
			b.Run(fmt.Sprintf("bytes=%d/secure_delete=%s", size, mode), func(b *testing.B) {
				calls, ctx := openedCalls(b, b.TempDir()), b.Context()
				must(calls.writer.pool.Exec("PRAGMA secure_delete = " + mode))
				keys := calls.Tables("idempotency", 100_000)
				for n := 0; b.Loop(); n++ {
					id := fmt.Sprint("a.", n)
					began := calls.Save(ctx, result(id, "ann", 0), time.Hour)
					must(keys.Add(ctx, id, []byte("pending"), time.Hour))
					must(keys.Swap(ctx, id, []byte("pending"), []byte("ran"), time.Hour))
					ended := calls.Save(ctx, result(id, "ann", size), time.Hour)
					if err := errors.Join(began, ended, calls.Delete(ctx, "ann", fmt.Sprint("a.", n-1000))); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkErase(b *testing.B) {
	for _, megabytes := range []int{1, 200} {
		b.Run(fmt.Sprintf("others=%dMB", megabytes), func(b *testing.B) {
			calls, ctx := openedCalls(b, b.TempDir()), b.Context()
			for n := range megabytes * 50 {
				must(0, calls.Save(ctx, result(fmt.Sprint("a.", n), "bob", 20_000), time.Hour))
			}
			must(0, calls.Scrub(ctx))
			for b.Loop() {
				must(0, calls.Save(ctx, result("b.1", "ann", 20_000), time.Hour))
				must(0, calls.Erase(ctx, "ann"))
			}
		})
	}
}

// BenchmarkOwnerIndex is what calls_by_owner adds to the writes of one call, among 100 users.
func BenchmarkOwnerIndex(b *testing.B) {
	for name, change := range map[string]string{"with": "SELECT 1", "without": "DROP INDEX calls_by_owner"} {
		b.Run(name, func(b *testing.B) {
			calls, ctx := openedCalls(b, b.TempDir()), b.Context()
			must(calls.writer.pool.Exec(change))
			for n := 0; b.Loop(); n++ {
				id, owner := fmt.Sprint("a.", n), fmt.Sprint("user", n%100)
				must(0, calls.Save(ctx, result(id, owner, 0), time.Hour))
				must(0, calls.Save(ctx, result(id, owner, 200), time.Hour))
				must(0, calls.Delete(ctx, owner, fmt.Sprint("a.", n-1000)))
			}
		})
	}
}
