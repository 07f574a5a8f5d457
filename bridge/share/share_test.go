package share_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/share"
)

func fill(pool *share.Pool, by share.Claimant) (taken int) {
	for {
		claim := pool.Claim(by)
		if !claim.Resize(1) {
			return taken
		}
		taken++
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachGreedyClaimantLeavesAFifthOfWhatItFound(t *testing.T) {
	pool := share.NewPool(1000)
	var taken []int
	for _, name := range strings.Fields("a b c d e f g h") {
		taken = append(taken, fill(pool, share.Claimant{Name: name}))
	}
	equal(t, taken, []int{800, 160, 32, 6, 1, 1, 0, 0})
	equal(t, fill(pool, share.Claimant{Name: "admin", Admin: true}), 1000)
}

func TestASoleClaimantHasTheWholePool(t *testing.T) {
	equal(t, fill(share.NewPool(10), share.Claimant{Sole: true}), 10)
}

func TestOfClaimsThatGrowTogetherOneBecomesWhole(t *testing.T) {
	pool := share.NewPool(100)
	first, second := pool.Claim(share.Claimant{Sole: true}), pool.Claim(share.Claimant{Sole: true})
	granted := []bool{first.ResizeOrRelease(50), second.ResizeOrRelease(50), first.ResizeOrRelease(100), second.ResizeOrRelease(100)}
	equal(t, granted, []bool{true, true, false, true})
	first.Release()
	equal(t, pool.Used(), 100)
}

func TestOneClaimMayGrowToAllThatIsFreeAndGivesItBack(t *testing.T) {
	pool, ann := share.NewPool(32), share.Claimant{Name: "ann"}
	first, second := pool.Claim(ann), pool.Claim(ann)
	equal(t, []bool{first.Resize(4), first.Resize(32), first.Resize(33), first.Resize(16), second.Resize(16)},
		"[true true false true false]")
	equal(t, pool.Fits(share.Claimant{Name: "bob"}, 16), true)
	equal(t, []bool{pool.MayDisplace(share.Claimant{Name: "bob"}, ann), pool.MayDisplace(ann, share.Claimant{Name: "bob"})}, "[true false]")
	first.Release()
	first.Release()
	equal(t, pool.Used(), 0)
}

func TestAQueueDropsTheOldestOfTheLargestOwnerAndSpareItemsFirst(t *testing.T) {
	var queue share.Queue[string]
	places := map[string]*share.Node[string]{}
	for _, item := range strings.Fields("m1 g1 g2 g3 g4") {
		places[item] = queue.Push(item[:1], item, 1)
	}
	places["g1"].Renew()
	places["g4"].Spare()
	var dropped []string
	for queue.Weight() > 0 {
		dropped = append(dropped, queue.Next())
		queue.Remove(places[queue.Next()])
	}
	equal(t, dropped, "[g4 g2 g3 m1 g1]")
}

func TestAFairSemaphoreServesOwnersInRotationAndForgetsThoseWhoLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns share.FairSemaphore
		served := make(chan string, 10)
		for _, owner := range strings.Fields("greedy greedy greedy greedy impatient modest") {
			patience := time.Hour
			if owner == "impatient" {
				patience = time.Millisecond
			}
			go func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				if release, err := turns.Acquire(ctx, share.Resource{Limit: 1}, owner); err == nil {
					served <- owner
					time.Sleep(time.Second)
					release()
					release()
				}
			}()
			synctest.Wait()
		}
		began := time.Now()
		equal(t, []string{<-served, <-served, <-served, <-served, <-served}, "[greedy greedy modest greedy greedy]")
		equal(t, time.Since(began), 4*time.Second)
		time.Sleep(time.Minute)
	})
}

func TestARotationListsEachOwnersFirstItemBeforeAnySecond(t *testing.T) {
	var rotation share.Rotation[string]
	for _, item := range strings.Fields("a1 a2 a3 b1 c1 c2") {
		rotation.Push(item[:1], item)
	}
	equal(t, rotation.All(), "[a1 b1 c1 a2 c2 a3]")
	rotation.Serve("a", "a1")
	rotation.Remove("c", "c1")
	equal(t, rotation.All(), "[b1 c2 a2 a3]")
}
