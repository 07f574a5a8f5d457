package supervisor_test

import (
	"testing"
	"time"
)

func TestARecoveryThatHasNoRoomDoesNotHoldUpItsOwnersNewValues(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1", "", func(r usersRig) {
		r.must(member("ann", "old"), "echo", "")
		r.program.Running()[0].Crash()
		pass(0)
		r.must(member("bob", "b"), "echo", "")
		pass(time.Second)
		began := time.Now()
		r.must(member("ann", "new"), "echo", "")
		equal(t, "the wait", time.Since(began), 0)
	})
}
