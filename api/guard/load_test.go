package guard

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/config"

	"github.com/labstack/echo/v4"
)

// newLoadedRig has room for two requests and one stream.
func newLoadedRig() *rig {
	r := newRig(nil)
	r.route("/request", Needs{}, served)
	r.route("/stream", Needs{Stream: true}, served)
	return r
}

// hold keeps a request in its handler for a second, once first has succeeded.
func (r *rig) hold(first func(*Claim) error) {
	r.route("/held", Needs{}, func(c echo.Context) error {
		if err := first(ClaimOf(c)); err != nil {
			return err
		}
		time.Sleep(time.Second)
		return served(c)
	})
	go r.get("/held")
	synctest.Wait()
}

func nothing(*Claim) error { return nil }

func TestAFullBridgeShedsRequestsButNotStreamsOrUnshedRoutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newLoadedRig()
		r.route("/cancel", Needs{SkipLoadLimit: true}, served)
		r.hold(nothing)
		want(t, r.get("/request"), 200, "served")
		r.hold(nothing)
		want(t, r.get("/request"), 503, "2 requests are in flight")
		want(t, r.get("/request", "X-Connection-Id: not/checked/yet"), 503, "in flight")
		want(t, r.get("/stream"), 200, "served")
		want(t, r.get("/cancel"), 200, "served")
		time.Sleep(time.Minute)
		want(t, r.get("/request"), 200, "served")
	})
}

func TestARequestThatBecomesAStreamTradesItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newLoadedRig()
		r.hold((*Claim).BecomeStream)
		r.hold(nothing)
		want(t, r.get("/request"), 200, "served")
		want(t, r.get("/stream"), 503, "1 streams are open")
		time.Sleep(time.Minute)
		want(t, r.get("/stream"), 200, "served")
	})
}

// In a cluster, a wait becomes a stream when its owner node is looked up, and again in its handler.
func TestTheLastStreamMayBecomeAStreamAgain(t *testing.T) {
	r := newRig(nil)
	r.route("/", Needs{Stream: true}, func(c echo.Context) error { return ClaimOf(c).BecomeStream() })
	want(t, r.get("/"), 200, "")
}

func TestABatchCountsAsItsMessagesAndARefusedOneHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newLoadedRig()
		r.hold(func(claim *Claim) error { return claim.CountAs(3) })
		want(t, r.get("/request"), 200, "served")
		r.hold(func(claim *Claim) error { return claim.CountAs(2) })
		want(t, r.get("/request"), 503, "in flight")
		time.Sleep(time.Minute)
		if used := r.guards.load.requests.Used(); used != 0 {
			t.Errorf("%d slots are still held", used)
		}
	})
}

func TestSlowSendersHoldNoSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newLoadedRig()
		r.route("/upload", Needs{Body: true}, served)
		for range 3 {
			body, sender := io.Pipe()
			defer func() { _ = sender.Close() }()
			go r.send(newRequest("POST", "/upload", body))
		}
		synctest.Wait()
		want(t, r.get("/request"), 200, "served")
	})
}

func TestOneCallerCannotTakeEverySlotAndAnAdminAlwaysGetsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(func(s *config.Settings) {
			s.MaxInflight, s.Auth = 5, config.Auth{Token: "team", AdminToken: "admin", Keys: true}
		})
		r.route("/request", Needs{Open: true}, served)
		r.route("/held", Needs{Open: true}, func(c echo.Context) error {
			time.Sleep(time.Second)
			return served(c)
		})
		for range 10 {
			go r.get("/held", "X-Api-Key: team")
		}
		synctest.Wait()
		want(t, r.get("/request", "X-Api-Key: team"), 503, "its share")
		want(t, r.get("/request"), 200, "served")
		go r.get("/held")
		synctest.Wait()
		want(t, r.get("/request"), 503, "in flight")
		want(t, r.get("/request", "X-Api-Key: admin"), 200, "served")
		time.Sleep(time.Minute)
	})
}
