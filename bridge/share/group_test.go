package share_test

import (
	"fmt"
	"testing"

	"mcpbridge/bridge/share"
)

func TestAGroupGetsNearlyAllOfAPoolAndLeavesTheRest(t *testing.T) {
	pool := share.NewPool(1600)
	var taken []int
	for n := range 7 {
		taken = append(taken, fill(pool, share.Claimant{Name: fmt.Sprint(n), Group: "app"}))
	}
	equal(t, taken, []int{1280, 176, 35, 7, 1, 1, 0})
	equal(t, fill(pool, share.Claimant{Name: "bob", Group: "other"}), 80)
}

func TestAGroupDisplacesOnlyWhoHoldsMore(t *testing.T) {
	pool := share.NewPool(100)
	member := func(n int) share.Claimant { return share.Claimant{Name: fmt.Sprint(n), Group: "app"} }
	bob := share.Claimant{Name: "bob"}
	for _, by := range []share.Claimant{member(1), member(2), member(3), bob, bob} {
		claim := pool.Claim(by)
		claim.Force(1)
	}
	may := []bool{pool.MayDisplace(member(4), bob), pool.MayDisplace(bob, member(1)), pool.MayDisplace(member(4), member(1))}
	equal(t, may, []bool{false, true, true})
}

func TestAQueueDropsFromTheGroupThatHasMost(t *testing.T) {
	var queue share.Queue[string]
	places := map[string]*share.Node[string]{
		"bob": queue.Push("bob", "bob", 5),
		"a1":  queue.Push("a\x001", "a1", 3),
		"a2":  queue.Push("a\x002", "a2", 4),
		"k1":  queue.PushInGroup("key", "1", "k1", 4),
		"k2":  queue.PushInGroup("key", "2", "k2", 2),
	}
	var dropped []string
	for queue.Len() > 0 {
		dropped = append(dropped, queue.Next())
		queue.Remove(places[queue.Next()])
	}
	equal(t, dropped, []string{"a2", "k1", "bob", "a1", "k2"})
	equal(t, queue.Weight(), 0)
}

func TestOrganisationsTakeTurnsBeforeTheirUsersDo(t *testing.T) {
	var rotation share.Rotation[string]
	for _, item := range []string{"a1", "a2", "a3", "b1", "b1'"} {
		rotation.Push(item[:1]+"\x00"+item[1:2], item)
	}
	var served []string
	for !rotation.IsEmpty() {
		owner, item := rotation.Next()
		rotation.Serve(owner, item)
		served = append(served, item)
	}
	equal(t, served, []string{"a1", "b1", "a2", "b1'", "a3"})
}
