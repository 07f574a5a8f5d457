package supervisor_test

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func limitedTo(processes int) func(*config.Server) {
	return func(s *config.Server) { s.MaxProcesses, s.ManyUsers = processes, true }
}

func TestTheProcessThatHasBeenIdleLongestIsEvictedAtOnce(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser, limitedTo(2))
		ann := f.call(server, user("ann"))
		pass(time.Second)
		bob := f.call(server, user("bob"))
		began := time.Now()
		f.call(server, user("cat"))
		equal(t, "the wait", time.Since(began), 0)
		equal(t, "ann's has ended", ann.Ended(), true)
		equal(t, "bob's has ended", bob.Ended(), false)
		pass(0)
		contains(t, f.observed.take(), "evicted ann")
	})
}

func TestAProcessWithACallOrATaskIsNeverEvicted(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser, limitedTo(2))
		calling, holding := f.acquire(server, user("ann")), f.acquire(server, user("bob"))
		release := holding.Hold()
		holding.Release()
		began := time.Now()
		_, err := server.Pool.Acquire(t.Context(), user("cat"), instance.MayWrite)
		wantFault(t, err, fault.Overloaded, "maxProcesses")
		equal(t, "the wait", time.Since(began), server.Config.CallTimeout)
		release()
		f.call(server, user("cat"))
		calling.Release()
	})
}

func TestNewcomersAreServedInTheOrderInWhichTheyCame(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server, served := f.start(perUser, limitedTo(1)), make(chan string, 3)
		for _, name := range []string{"a", "b", "c"} {
			go func() {
				f.acquire(server, user(name)).Release()
				served <- name
			}()
			pass(time.Second)
		}
		equal(t, "the order", <-served+<-served+<-served, "abc")
	})
}

func TestOneUsersConnectionsLeaveRoomForOthersAndDisplaceOnlyTheirOwn(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perSession, limitedTo(10))
		modest := f.call(server, user("modest"))
		pass(time.Minute)
		for n := range 20 {
			greedy := user("greedy")
			greedy.Conversation = strconv.Itoa(n)
			f.call(server, greedy)
		}
		began := time.Now()
		distinct(t, modest, f.call(server, user("newcomer")))
		equal(t, "the newcomer's wait", time.Since(began), 0)
		equal(t, "the modest user's process has ended", modest.Ended(), false)
	})
}

func TestAReplacedProcessCountsUntilItsCallsHaveEnded(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser, limitedTo(1), func(s *config.Server) { s.Placeholders = []string{"header:X-Token"} })
		sending := func(token string) *launch.Owner {
			owner := user("ann")
			owner.OnePerson, owner.User.Header = true, http.Header{"X-Token": {token}}
			return owner
		}
		time.AfterFunc(5*time.Second, f.acquire(server, sending("first")).Release)
		began := time.Now()
		f.call(server, sending("second"))
		equal(t, "the wait", time.Since(began).Round(time.Second), 5*time.Second)
	})
}

// withMemory runs a test on two cores, with a budget for some processes of 10 MiB.
func withMemory(t *testing.T, processes int, test func(*testing.T, *fixture)) {
	limits := pool.Limits{Memory: config.Size(processes) * 10 * mebibyte, Processes: 4096, Starts: 2}
	withLimits(t, mcp.LatestHandshake, limits, func(t *testing.T, f *fixture) {
		f.program.UseMemory(10 * mebibyte)
		test(t, f)
	})
}

func (f *fixture) startServers(count int, change func(*config.Server)) []*supervisor.Server {
	var all []config.Server
	for n := range count {
		settings := servertest.Settings("f")
		settings.Name = strconv.Itoa(n)
		change(&settings)
		all = append(all, settings)
	}
	return f.apply(all...)
}

// use is call for a goroutine of its own.
func (f *fixture) use(server *supervisor.Server, name string, length time.Duration) error {
	lease, err := server.Pool.Acquire(f.t.Context(), user(name), instance.MayWrite)
	if err == nil {
		time.Sleep(length)
		lease.Release()
	}
	return err
}

func TestAdmission_TwoHundredUsersAreAllServedWithinRoomForSixtyFour(t *testing.T) {
	withMemory(t, 64, func(t *testing.T, f *fixture) {
		f.program.ComputeAtStart(100 * time.Millisecond)
		server := f.start(perUser)
		var users sync.WaitGroup
		for n := range 200 {
			users.Go(func() {
				for range 5 {
					equal(t, "error", f.use(server, strconv.Itoa(n), 0), nil)
					equal(t, "within the budget", len(f.program.Running()) <= 64, true)
					time.Sleep(2 * time.Second)
				}
			})
		}
		users.Wait()
	})
}

func TestAdmission_AllServersShareOneBudget(t *testing.T) {
	withMemory(t, 50, func(t *testing.T, f *fixture) {
		servers := f.startServers(10, perUser)
		for n := range 30 {
			for _, server := range servers {
				f.call(server, user(strconv.Itoa(n)))
			}
		}
		equal(t, "processes, with the room that one user leaves to the next", len(f.program.Running()), 47)
		equal(t, "memory", f.Usage().Memory, 470*mebibyte)
		pass(time.Hour)
		equal(t, "at rest", f.Usage(), pool.Usage{MemoryLimit: 500 * mebibyte})
	})
}

func TestAdmission_ProcessesThatGrowEvictTheLeastRecentlyUsed(t *testing.T) {
	withMemory(t, 3, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		var processes []*servertest.Process
		for _, name := range []string{"ann", "bob", "cy", "ann"} {
			processes = append(processes, f.call(server, user(name)))
			pass(time.Second)
		}
		processes[2].Grow(5 * mebibyte)
		pass(2 * time.Second)
		equal(t, "ended", [3]bool{processes[0].Ended(), processes[1].Ended(), processes[2].Ended()}, [3]bool{false, true, false})
	})
}

func TestAdmission_AUserGetsAProcessWhenSharedServersHaveTakenTheBudget(t *testing.T) {
	withMemory(t, 1, func(t *testing.T, f *fixture) {
		servers := f.startServers(3, func(s *config.Server) {
			if s.Name == "2" {
				perUser(s)
			}
		})
		ann := f.call(servers[2], user("ann"))
		f.call(servers[2], user("bob"))
		equal(t, "ann's has ended", ann.Ended(), true)
		equal(t, "processes", len(f.program.Running()), 3)
	})
}

func TestAdmission_ARemoteServerCountsAgainstNoProcessLimit(t *testing.T) {
	withMemory(t, 1, func(t *testing.T, f *fixture) {
		server := f.start(perUser, limitedTo(1), func(s *config.Server) { s.URL = "https://example.com/mcp" })
		for n := range 100 {
			f.call(server, user(strconv.Itoa(n)))
		}
		equal(t, "connections", len(f.program.Running()), 100)
	})
}

func TestAdmission_WithNoMeasureOfMemoryAServerRunsSixtyFourProcesses(t *testing.T) {
	withLimits(t, mcp.LatestHandshake, pool.Limits{Processes: 4096, Starts: 2}, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		for n := range 100 {
			f.call(server, user(strconv.Itoa(n)))
		}
		equal(t, "processes", len(f.program.Running()), 64)
	})
}

func TestAdmission_StartsAreBoundedByTheCoresAndCallsComeFirst(t *testing.T) {
	withMemory(t, 1000, func(t *testing.T, f *fixture) {
		f.program.ComputeAtStart(time.Second)
		servers := f.startServers(10, perUser)
		equal(t, "starting", len(f.program.Launches()), 2)
		began := time.Now()
		f.call(servers[0], user("ann"))
		equal(t, "the call's wait", time.Since(began), 2*time.Second)
		pass(time.Minute)
		equal(t, "all have listed", servers[9].Lists.IsSettled() && len(f.program.Launches()) == 11, true)
	})
}

func TestAdmission_AStartThatOnlyWaitsLeavesItsCoreToTheNext(t *testing.T) {
	withMemory(t, 1000, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Minute)
		f.startServers(6, perUser)
		pass(time.Second)
		equal(t, "starting", len(f.program.Launches()), 6)
	})
}

func TestAdmission_AProcessWhoseCallsOverlapMakesRoomInTheEnd(t *testing.T) {
	withMemory(t, 1, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		var calls sync.WaitGroup
		calls.Go(func() {
			for range 60 {
				calls.Go(func() { equal(t, "her call", f.use(server, "ann", 1500*time.Millisecond), nil) })
				time.Sleep(time.Second)
			}
		})
		pass(time.Second)
		began := time.Now()
		equal(t, "his call", f.use(server, "bob", 0), nil)
		equal(t, "served before she has finished", time.Since(began) < 10*time.Second, true)
		calls.Wait()
	})
}

func TestAdmission_AStartThatNobodyWaitsForAnyMoreLeavesTheQueue(t *testing.T) {
	withMemory(t, 1, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		lease := f.acquire(server, user("ann"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := server.Pool.Acquire(ctx, user("bob"), instance.ReadOnly)
		wantFault(t, err, fault.Timeout, "")
		process := f.callOn(lease)
		lease.Release()
		pass(time.Minute)
		equal(t, "waiting", f.Usage().Waiting, 0)
		equal(t, "hers has ended", process.Ended(), false)
	})
}
