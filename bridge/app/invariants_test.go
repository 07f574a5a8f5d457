package app_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	playedUsers, playedSteps = 12, 400
	// A node has room for far fewer processes than its users want or, with an odd seed, for enough that some start ahead.
	tightRoom, ampleRoom = 6, 24
	processSize          = 10 << 20
	maxCallTime          = 4 * time.Minute
	// brokenTeam is the claim under which the server "team" does not start.
	brokenTeam = "broken"
)

func playSettings(room, edition int) string {
	return fmt.Sprintf(`
auth: {keys: true}
processMemory: %d
maxCallTime: %s
servers:
  team: {command: COMMAND, cwd: /, args: ["%d"], env: {TEAM: "${claim:team}"}}
  plain: {command: COMMAND, cwd: /, sandbox: false}
  own: {command: COMMAND, cwd: "${userDir}", args: ["%[3]d"], env: {TEAM: "${claim:team}", WHO: "${principal}"}}
`, room*processSize, maxCallTime, edition)
}

// INVARIANT_SEEDS plays more runs than the usual few.
func TestInvariantsHoldForManyUsersOnTwoNodes(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("INVARIANT_SEEDS"))
	for seed := range uint64(max(seeds, 4)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPlay(t, seed)
				for step := 0; step < playedSteps && !t.Failed(); step++ {
					p.step()
					time.Sleep(time.Duration(p.random.IntN(600)) * time.Millisecond)
					synctest.Wait()
					p.checkNodes()
				}
				p.finish()
			})
		})
	}
}

// play is users and an operator who act at random, and all that has come of it.
type play struct {
	*testing.T
	random  *rand.Rand
	nodes   nodes
	users   []*player
	edition int
	room    int
	// takenEarly is the most early processes that one node has handed to calls.
	takenEarly int
	running    sync.WaitGroup
	// isReplacing is set while a node is being stopped and replaced.
	isReplacing atomic.Bool

	mu sync.Mutex
	// calls has each by its id, which is also the note that it writes and the question that it asks.
	calls map[string]*playedCall
	// notes has a file for each user and server, which every node can reach.
	notes map[string]*servertest.Notes
	// serving has the process that last got a call, for each user, server and team.
	serving map[string]*servertest.Process
	// order numbers the processes by their launch.
	order map[*servertest.Process]int
}

type player struct {
	name, team string
	revoked    context.Context
	revoke     context.CancelFunc
}

type playedCall struct {
	id, user, team, server, tool string
	runs                         int
	ended, succeeded             bool
	// isHarmed is set when a crash, a deletion or a node's end gives it a reason to fail.
	isHarmed bool
}

func newPlay(t *testing.T, seed uint64) *play {
	p := &play{
		T: t, random: rand.New(rand.NewPCG(seed, 21)), calls: map[string]*playedCall{}, notes: map[string]*servertest.Notes{},
		serving: map[string]*servertest.Process{}, order: map[*servertest.Process]int{},
	}
	p.room = []int{tightRoom, ampleRoom}[seed%2]
	for n := range playedUsers {
		user := &player{name: "user" + strconv.Itoa(n), team: "a"}
		user.revoked, user.revoke = context.WithCancel(t.Context())
		p.users = append(p.users, user)
	}
	p.startNode()
	p.startNode()
	return p
}

func (p *play) startNode() {
	p.nodes.start(p.T, playSettings(p.room, 0), apptest.Servers{"team": p.newServer(), "plain": p.newServer(), "own": p.newServer()})
}

func (p *play) newServer() *servertest.Server {
	server := servertest.New(mcp.LatestHandshake)
	server.UseMemory(processSize)
	server.ComputeAtStart(150 * time.Millisecond)
	server.OnLaunch(func(process *servertest.Process) {
		p.notesOf(process).Load(process)
		p.locked(func() { p.order[process] = len(p.order) + 1 })
		if process.Launch.Server.Env["TEAM"] == brokenTeam {
			process.Crash()
		}
	})
	server.DefineTool(`{"name":"write","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false,"openWorldHint":false}}`,
		p.checked(func(ctx context.Context, call *servertest.Call) (string, error) {
			return p.notesOf(call.Process).Add(ctx, call)
		}))
	server.Tool("work", p.checked(func(ctx context.Context, _ *servertest.Call) (string, error) {
		return servertest.Text("done"), wait.Sleep(ctx, 3*time.Second)
	}))
	server.Tool("ask", p.checked(func(ctx context.Context, call *servertest.Call) (string, error) {
		id := call.Text("arguments", "note")
		if err := wait.Sleep(ctx, time.Duration(len(id))*40*time.Millisecond); err != nil {
			return "", err
		}
		answer, err := call.Ask(ctx, mcp.Elicit, fmt.Sprintf(`{"message":%q,"requestedSchema":{"type":"object"}}`, id))
		if err == nil && !strings.Contains(answer, `"`+id+`"`) {
			p.Errorf("invariant 3: %s got the answer %s", id, answer)
		}
		return servertest.Text("asked"), err
	}))
	return server
}

func (p *play) locked(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *play) notesOf(process *servertest.Process) (notes *servertest.Notes) {
	file := process.Launch.Owner + " " + process.Launch.Server.Name
	p.locked(func() {
		if p.notes[file] == nil {
			p.notes[file] = &servertest.Notes{Takes: 50 * time.Millisecond}
		}
		notes = p.notes[file]
	})
	return notes
}

// checked wraps a tool in the checks of what may reach it.
func (p *play) checked(tool servertest.Handler) servertest.Handler {
	return func(ctx context.Context, call *servertest.Call) (string, error) {
		p.locked(func() {
			c, process := p.calls[call.Text("arguments", "note")], call.Process
			c.runs++
			if process.Launch.Owner != c.user {
				p.Errorf("invariant 1: %+v ran in a process of %s", c, process.Launch.Owner)
			}
			if team := process.Launch.Server.Env["TEAM"]; c.runs > 1 || team != c.team {
				p.Errorf("invariant 2: %+v ran under team %q", c, team)
			}
			key := c.user + c.server + c.team
			if last := p.serving[key]; last != nil && p.order[last] > p.order[process] && !last.Ended() && c.tool == "write" {
				p.Errorf("invariant 4: %+v ran in a process that a later one has replaced", c)
			}
			p.serving[key] = process
		})
		return tool(ctx, call)
	}
}

func pick[T any](p *play, among ...T) T { return among[p.random.IntN(len(among))] }

func (p *play) step() {
	user, at := pick(p, p.users...), pick(p, p.nodes.all()...)
	switch roll := p.random.IntN(100); {
	case roll < 20:
		p.expect(user, at)
	case roll < 70:
		server, tool := pick(p, "team", "plain", "own", "own"), pick(p, "write", "write", "work", "ask")
		for range pick(p, 1, 1, 2, 3) {
			p.call(user, pick(p, p.nodes.all()...), server, tool)
			if p.random.IntN(6) == 0 {
				user.team = pick(p, "a", "b")
			}
		}
	case roll < 78:
		user.team = pick(p, "a", "b", "b", brokenTeam)
	case roll < 86:
		p.list(user, at)
	case roll < 92:
		if processes := pick(p, at.servers["team"], at.servers["plain"], at.servers["own"]).Running(); len(processes) > 0 {
			process := pick(p, processes...)
			p.harm(process.Launch.Owner)
			process.Crash()
		}
	case roll < 95:
		p.edition++
		apptest.Reload(p.T, at.App, playSettings(p.room, p.edition))
	case roll < 98:
		p.delete(user)
	default:
		p.replace(at, pick(p, true, false))
	}
}

func (u *player) caller() bridge.Caller {
	claims := fmt.Appendf(nil, `{"team":%q}`, u.team)
	return bridge.Caller{Principal: &auth.Principal{ID: u.name, Claims: claims, Revoked: u.revoked}, Connection: "tab"}
}

// person answers each question after a while, or has closed the tab.
type person struct {
	bridge.Silent
	play  *play
	call  string
	takes time.Duration
}

func (s person) Ask(ctx context.Context, requests rawjson.Object) (rawjson.Object, error) {
	if asked := rawjson.String(rawjson.Get(requests[0].Value, "params", "message")); asked != s.call {
		s.play.Errorf("invariant 3: the question of %s reached %s", asked, s.call)
	}
	answer := fmt.Appendf(nil, `{"action":"accept","content":{"for":%q}}`, s.call)
	return rawjson.Object{rawjson.Field(requests[0].Name, answer)}, wait.Sleep(ctx, s.takes)
}

func (p *play) call(user *player, at *node, server, tool string) {
	c := &playedCall{user: user.name, server: server, tool: tool}
	if server != "plain" {
		c.team = user.team
	}
	p.locked(func() {
		c.id = fmt.Sprint("call", len(p.calls), strings.Repeat("-", p.random.IntN(5)))
		c.isHarmed = p.isReplacing.Load()
		p.calls[c.id] = c
	})
	call := apptest.ToolCall(p, user.caller(), server+"__"+tool, fmt.Sprintf(`{"note":%q}`, c.id))
	call.Sink = person{play: p, call: c.id, takes: pick(p, 0, 300*time.Millisecond, 6*time.Second)}
	p.running.Go(func() {
		began := time.Now()
		servedBy, _, err := at.do(p.Context(), call)
		if time.Since(began) > maxCallTime {
			p.Errorf("invariant 2: %s took %s", c.id, time.Since(began))
		}
		isBroken := c.team == brokenTeam && fault.Is(err, fault.ServerUnavailable)
		if isBroken && strings.Contains(err.Error(), "exit status") && servedBy.Health.Health() == bridge.Healthy {
			p.Errorf("invariant 6: %s is healthy, although %s got %v", servedBy.name, c.id, err)
		}
		p.locked(func() {
			c.ended, c.succeeded = true, err == nil
			isRefusedQuestion := err != nil && strings.Contains(err.Error(), "cannot tell whose question")
			if err != nil && !c.isHarmed && !isBroken && !isRefusedQuestion {
				p.Errorf("invariant 5: %+v got %v after %s", c, err, time.Since(began))
			}
		})
	})
}

// expect gives a node a sign of a user, who may be another node's: a new token, or a page that loads a tool.
func (p *play) expect(user *player, at *node) {
	caller := user.caller()
	if pick(p, true, false) {
		at.Expect(&caller, pick(p, "team", "plain", "own", "own"))
		return
	}
	at.mint(caller.Principal)
}

// list asks the node for its view of a user whom it may never have served.
func (p *play) list(user *player, at *node) {
	caller := user.caller()
	for _, status := range at.Directory.Routing().Statuses(&caller) {
		if user.team != brokenTeam && strings.Contains(status.LastExit, "while starting") && !p.wasEverHarmed(user.name) {
			p.Errorf("invariant 1: %s is told %q", user.name, status.LastExit)
		}
	}
	if !at.Directory.Routing().ServerNamed("plain").Lists.IsSettled() {
		return // the node has only just started
	}
	caller.Server = "plain"
	began := time.Now()
	if _, _, err := at.Directory.List(p.Context(), &caller, catalog.Tools); err != nil || time.Since(began) > 0 {
		p.Errorf("a list gave %v after %s", err, time.Since(began))
	}
}

// harm excuses the calls of a user that have not ended, or with "" everybody's.
func (p *play) harm(user string) {
	p.locked(func() {
		for _, c := range p.calls {
			c.isHarmed = c.isHarmed || !c.ended && (user == "" || c.user == user)
		}
	})
}

func (p *play) wasEverHarmed(user string) (harmed bool) {
	p.locked(func() {
		for _, c := range p.calls {
			harmed = harmed || c.user == user && c.isHarmed
		}
	})
	return harmed
}

func (p *play) delete(user *player) {
	p.harm(user.name)
	user.revoke()
	for _, n := range p.nodes.all() {
		if err := n.Users.Remove(p.Context(), user.name, false); err != nil {
			p.Error(err)
		}
		for _, server := range n.servers {
			for _, process := range server.Running() {
				if process.Launch.Owner == user.name {
					p.Errorf("invariant 1: %s is deleted, and has a process on %s", user.name, n.name)
				}
			}
		}
	}
	user.revoked, user.revoke = context.WithCancel(p.Context())
}

func (p *play) replace(old *node, gracefully bool) {
	if !p.isReplacing.CompareAndSwap(false, true) {
		return
	}
	p.harm("")
	p.running.Go(func() {
		defer p.isReplacing.Store(false)
		ctx, cancel := context.WithTimeout(p.Context(), 30*time.Second)
		defer cancel()
		if gracefully {
			old.drain(ctx)
		} else {
			old.kill()
		}
		p.startNode()
	})
}

func (p *play) checkNodes() {
	runsOn := map[string]string{}
	for _, n := range p.nodes.all() {
		processes := 0
		p.takenEarly = max(p.takenEarly, n.EarlyStarts().Ready)
		for name, server := range n.servers {
			running := server.Running()
			processes += len(running)
			if shown := n.Directory.Routing().ServerNamed(name).Status().Processes; shown > len(running) {
				p.Errorf("invariant 6: %s shows %d processes of %s, and runs %d", n.name, shown, name, len(running))
			}
			for _, process := range running {
				user := process.Launch.Owner
				if user != "" && runsOn[user] != "" && runsOn[user] != n.name {
					p.Errorf("invariant 4: %s has processes on %s and on %s", user, runsOn[user], n.name)
				}
				runsOn[user] = n.name
			}
		}
		if processes > p.room {
			p.Errorf("invariant 5: %s runs %d processes", n.name, processes)
		}
	}
	p.locked(p.checkWrites)
}

func (p *play) checkWrites() {
	saved := map[string]string{}
	for file, notes := range p.notes {
		saved[file] = " " + notes.String() + " "
	}
	for _, c := range p.calls {
		if c.tool == "write" && c.succeeded && !strings.Contains(saved[c.user+" "+c.server], " "+c.id+" ") {
			p.Errorf("invariant 4: the write of %+v is lost", c)
		}
	}
}

func (p *play) finish() {
	p.running.Wait()
	p.checkNodes()
	succeeded := 0
	for _, c := range p.calls {
		if c.succeeded {
			succeeded++
		}
	}
	if succeeded < len(p.calls)/2 {
		p.Errorf("only %d of %d calls succeeded, which shows too little", succeeded, len(p.calls))
	}
	if p.room == ampleRoom && p.takenEarly == 0 {
		p.Error("no call got a process that had started ahead, which shows too little")
	}
	time.Sleep(time.Hour)
	for _, n := range p.nodes.all() {
		for name, server := range n.servers {
			if left := len(server.Running()); left > 0 || n.Health.Health() != bridge.Healthy {
				p.Errorf("invariant 5: at rest, %s is %s and runs %d processes of %s", n.name, n.Health.Health(), left, name)
			}
		}
	}
}
