package alarm

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

type sleeper struct {
	Alarm
	due  time.Time
	rang []time.Time
}

func (s *sleeper) Wake() { s.rang = append(s.rang, time.Now()) }

func TestAnAlarmRingsOnceOnTimeUnlessStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock Clock
		random, sleepers := rand.New(rand.NewPCG(1, 2)), make([]sleeper, 200)
		for range 1000 {
			s := &sleepers[random.IntN(len(sleepers))]
			if s.due = time.Now().Add(time.Duration(random.IntN(1000)) * time.Millisecond); random.IntN(3) == 0 {
				clock.Stop(&s.Alarm)
				s.due = time.Time{}
			} else {
				clock.Set(&s.Alarm, s.due, s)
			}
		}
		time.Sleep(time.Minute)
		clock.Stop(&Alarm{}) // takes the lock, after the last ring
		for i := range sleepers {
			s := &sleepers[i]
			if s.due.IsZero() != (len(s.rang) == 0) || len(s.rang) > 1 || len(s.rang) == 1 && (s.rang[0].Before(s.due) || s.rang[0].Sub(s.due) > resolution) {
				t.Errorf("due at %v, it rang at %v", s.due, s.rang)
			}
		}
	})
}
