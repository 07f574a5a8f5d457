package upstream

import (
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/wire/fault"
)

func TestAQuestionWaitsUntilOneCandidateIsLeft(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		asker, bystander := conn.tool("ask", "a"), conn.tool("echo", "b")
		conn.say(question)
		latecomer := conn.tool("echo", "c")
		if asker.Take().Kind != 0 || bystander.Take().Kind != 0 {
			t.Fatal("the question was delivered on a guess")
		}
		conn.say(reply, bystander.frame.ID)
		if asker.Take().Kind != Asked || latecomer.Take().Kind != 0 {
			t.Error("the question did not reach the one candidate left")
		}
	})
}

func TestACancelledCallsQuestionNeverReachesAnother(t *testing.T) {
	for _, askedAfter := range []time.Duration{0, abandonedFor - time.Second} {
		scripted(t, func(t *testing.T, conn *Conn, server *script) {
			conn.tool("ask", "a").Abandon("left")
			other := conn.tool("slow", "b")
			time.Sleep(askedAfter)
			conn.say(question)
			time.Sleep(time.Minute)
			if other.Take().Kind != 0 || !server.saw("cannot tell whose") {
				t.Errorf("asked after %s, the question was not refused", askedAfter)
			}
		})
	}
}

func TestWhereUsersShareAServerOnlyWhatNamesItsCallIsDelivered(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server *script) {
		const logLine = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"another's"}}`
		conn.options.SharedByUsers = true
		only := conn.tool("t", "b")
		conn.say(question)
		conn.say(logLine)
		conn.say(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"another's"}}`)
		if event := only.Take(); event.Kind != 0 || !server.saw("scope: user") {
			t.Errorf("the only call in flight got %+v", event)
		}
		reader{conn}.Receive([]byte(question), only.frame.ID)
		reader{conn}.Receive([]byte(logLine), only.frame.ID)
		if only.Take().Kind != Asked || only.Take().Kind != Log {
			t.Error("what came on the call's own stream was not delivered")
		}
	})
}

// startInTurn gives the call once it has been sent.
func startInTurn(t *testing.T, conn *Conn, tool string) <-chan *Pending {
	sent := make(chan *Pending, 1)
	go func() {
		pending, _ := conn.Router.Start(t.Context(), &Request{Method: "tools/call", Subject: tool, Conversation: "one"}, time.Minute)
		sent <- pending
	}()
	synctest.Wait()
	return sent
}

func (c *Conn) ask(id string) {
	c.say(`{"jsonrpc":"2.0","id":%q,"method":"elicitation/create","params":{"message":%[1]q}}`, id)
}

func wantAsked(t *testing.T, pending *Pending, id string) *Question {
	t.Helper()
	event := pending.Take()
	if event.Kind != Asked || string(event.Question.id) != `"`+id+`"` {
		t.Fatalf("the call got %+v, want question %s", event, id)
	}
	return event.Question
}

func wantWaiting(t *testing.T, sent <-chan *Pending) {
	t.Helper()
	synctest.Wait()
	if len(sent) > 0 {
		t.Fatal("the call was sent out of turn")
	}
}

func TestRouter_ParallelFirstCallsOfOneClientGetTheirOwnQuestions(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		first, next := <-startInTurn(t, conn, "ask"), startInTurn(t, conn, "ask")
		wantWaiting(t, next)
		conn.ask("first")
		wantAsked(t, first, "first").Answer([]byte("{}"))
		time.Sleep(10 * time.Second)
		wantWaiting(t, next)
		conn.say(reply, first.frame.ID)
		second := <-next
		conn.ask("second")
		wantAsked(t, second, "second")
	})
}

func TestRouter_AnUnansweredQuestionLocksNobodyOut(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server *script) {
		left := <-startInTurn(t, conn, "ask")
		conn.ask("left")
		conn.ask("at once")
		early := wantAsked(t, left, "left")
		wantAsked(t, left, "at once")
		began := time.Now()
		next := <-startInTurn(t, conn, "ask")
		if waited := time.Since(began); waited != blockedAfter {
			t.Errorf("the next call waited %s", waited)
		}

		go early.Answer([]byte(`{"late":true}`))
		synctest.Wait()
		if server.saw("late") {
			t.Error("the first call went on while the second had the turn")
		}
		conn.ask("next")
		wantAsked(t, next, "next")
		time.Sleep(answerWithin)
		if !server.saw("late") {
			t.Error("the late answer was lost")
		}
	})
}

func TestRouter_AToolThatAsksIsKnownToTheServersOtherProcesses(t *testing.T) {
	askers := NewAskers(nil)
	scriptedWith(t, askers, func(_ *testing.T, conn *Conn, _ *script) {
		conn.tool("ask", "")
		conn.ask("q")
	})
	for _, known := range []*Askers{askers, NewAskers([]string{"ask"})} {
		scriptedWith(t, known, func(t *testing.T, conn *Conn, _ *script) {
			<-startInTurn(t, conn, "ask")
			began := time.Now()
			_, err := conn.Router.Start(t.Context(), &Request{Subject: "ask"}, time.Minute)
			if !fault.Is(err, fault.ServerUnavailable) || time.Since(began) != time.Minute {
				t.Errorf("the second call gave %v after %s", err, time.Since(began))
			}
		})
	}
}

func TestRouter_OnlyTheOperatorsListRulesARunningToolOut(t *testing.T) {
	learned := NewAskers(nil)
	learned.learn("ask", asks)
	learned.learn("slow", quiet)
	for askers, isDelivered := range map[*Askers]bool{learned: false, NewAskers([]string{"ask"}): true} {
		scriptedWith(t, askers, func(t *testing.T, conn *Conn, server *script) {
			slow, asker := conn.tool("slow", "one"), conn.tool("ask", "one")
			conn.ask("q")
			time.Sleep(decideWithin + time.Second)
			if slow.Take().Kind != 0 || (asker.Take().Kind == Asked) != isDelivered || server.saw("setting asks") == isDelivered {
				t.Errorf("want delivered: %t; the server was sent %q", isDelivered, server.sent)
			}
		})
	}
}

func TestRouter_TwoQuestionsThatBlockEachOtherAreRefusedAtOnce(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server *script) {
		first, second := conn.tool("sometimes", "one"), conn.tool("sometimes", "one")
		conn.ask("first")
		conn.ask("second")
		if !server.saw(`"id":"first","error"`) || !server.saw(`"id":"second","error"`) || first.Take().Kind != 0 ||
			second.Take().Kind != 0 {
			t.Fatalf("the server was sent %q", server.sent)
		}
	})
}

func TestRouter_ToolsThatDoNotAskRunSideBySide(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		began := time.Now()
		first := <-startInTurn(t, conn, "slow")
		others := []<-chan *Pending{startInTurn(t, conn, "slow"), startInTurn(t, conn, "slow")}
		<-others[0]
		<-others[1]
		conn.say(reply, first.frame.ID)
		<-startInTurn(t, conn, "slow")
		<-startInTurn(t, conn, "slow")
		if waited := time.Since(began); waited != trialFor {
			t.Errorf("the calls waited %s in all", waited)
		}
	})
}

func TestRouter_CallsTakeNoTurnsWhereQuestionsNameTheirCalls(t *testing.T) {
	scriptedWith(t, nil, func(t *testing.T, conn *Conn, _ *script) {
		first := conn.tool("ask", "a")
		reader{conn}.Receive([]byte(question), first.frame.ID)
		if len(startInTurn(t, conn, "ask")) == 0 {
			t.Error("the second call waits")
		}
	})
}

func TestRouter_ACancelledCallThatRepliesLeavesItsQuestionToNobody(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, server *script) {
		asker, bystander := conn.tool("ask", "a"), conn.tool("slow", "b")
		conn.ask("q")
		asker.Abandon("left")
		conn.say(`{"jsonrpc":"2.0","id":%d,"error":{"code":0,"message":"Request cancelled"}}`, asker.frame.ID)
		if bystander.Take().Kind != 0 || !server.saw("cannot tell whose") {
			t.Error("the question reached the other call")
		}
	})
}

func TestRouter_ACallThatFailsOnOneRefusalLeavesItsOtherQuestionToNobody(t *testing.T) {
	for _, bystanders := range []int{1, 2} { // the refusal comes at once, or when the first question has waited too long
		scripted(t, func(t *testing.T, conn *Conn, server *script) {
			asker, bystander := conn.tool("asks twice", "a"), conn.tool("slow", "b")
			var third *Pending
			if bystanders == 2 {
				third = conn.tool("slow", "c")
			}
			conn.ask("first")
			time.Sleep(time.Second)
			conn.ask("second")
			if third != nil {
				time.Sleep(decideWithin - time.Second/2)
				conn.say(reply, third.frame.ID)
			}
			conn.say(reply, asker.frame.ID)
			if bystander.Take().Kind != 0 {
				t.Errorf("with %d other calls, one got the question; the server was sent %q", bystanders, server.sent)
			}
		})
	}
}

func TestRouter_ACallThatEndsOnItsRefusedQuestionCostsTheNextNothing(t *testing.T) {
	scripted(t, func(t *testing.T, conn *Conn, _ *script) {
		left := conn.tool("ask", "a")
		conn.ask("left")
		next := conn.tool("ask", "b")
		left.Abandon("left")
		conn.ask("next")
		conn.say(reply, left.frame.ID)
		wantAsked(t, next, "next")
	})
}
