package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAfterWaitsItsLengthOrNotAtAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, length := range []time.Duration{-time.Second, 0, time.Second} {
			began := time.Now()
			if waited := (<-After(length)).Sub(began); waited != max(length, 0) {
				t.Errorf("After(%s) waited %s", length, waited)
			}
		}
	})
}
