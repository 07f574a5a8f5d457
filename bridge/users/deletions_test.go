package users

import (
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

func follow(t *testing.T, table storage.Table, erased func(string)) *Deletions {
	d := FollowDeletions(func(string, int) storage.Table { return table }, slog.New(slog.DiscardHandler), erased)
	t.Cleanup(d.Close)
	return d
}

func TestADeletionReachesEveryBridgeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, erased := storage.InMemory("", 1000), make(chan string, 10)
		here := follow(t, table, func(owner string) { erased <- "here " + owner })
		there := follow(t, table, func(owner string) { erased <- "there " + owner })
		ann, bob := there.Revoked(nil, "ann"), there.Revoked(nil, "bob") //nolint:staticcheck // nil is a credential that never ends
		if err := here.add(t.Context(), "ann", "", true); err != nil {
			t.Fatal(err)
		}
		time.Sleep(watch.Lag)
		later := follow(t, table, func(owner string) { erased <- "later " + owner })
		for _, d := range []*Deletions{here, there, later} {
			if !fault.Is(d.Check("ann", ""), fault.Unauthorized) || d.Check("ann", here.Generation("ann")) != nil ||
				d.Check("bob", "") != nil {
				t.Error("a bridge does not tell the generations apart")
			}
		}
		if ann.Err() == nil || bob.Err() != nil || len(erased) != 1 || <-erased != "there ann" {
			t.Errorf("ann has %v, bob has %v, and %d more were erased", ann.Err(), bob.Err(), len(erased))
		}
	})
}

func TestTheDeletionsOfTheReleasedListStillHold(t *testing.T) {
	table := storage.InMemory("", 1000)
	list := fmt.Appendf(nil, `{"ann":{"generation":"OLD","at":%q,"data":true}}`, time.Now().Format(time.RFC3339Nano))
	_ = table.Set(t.Context(), []string{"list"}, list, time.Hour)
	d := follow(t, table, func(string) { t.Error("it was erased again") })
	if d.Check("ann", "") == nil || d.Check("ann", "OLD") != nil {
		t.Error("the released deletion does not hold")
	}
	if d.add(t.Context(), "ann", "", false) != nil || d.Check("ann", "OLD") == nil {
		t.Error("a later deletion does not hold")
	}
}

func TestOneOrganisationsDeletionsStopNobodyElses(t *testing.T) {
	table, full := storage.InMemory("", 1000), shard{}
	for n := range maxDeletions {
		full[strconv.Itoa(n)] = deletion{Generation: "g", At: time.Now(), Quota: "org:busy"}
	}
	_ = table.Set(t.Context(), []string{shardKey(0)}, rawjson.Marshal(full), time.Hour)
	_ = table.Set(t.Context(), []string{revisionsKey}, rawjson.Marshal([shardCount]string{"r"}), time.Hour)
	d := follow(t, table, nil)
	for quota, want := range map[string]bool{"org:busy": true, "org:other": false, "": false} {
		if err := d.add(t.Context(), "ann", quota, false); fault.Is(err, fault.RateLimited) != want || !want && err != nil {
			t.Errorf("%q: %v", quota, err)
		}
	}
}
