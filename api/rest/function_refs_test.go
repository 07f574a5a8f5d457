package rest_test

import (
	"testing"

	"mcpbridge/bridge/servers/servertest"
)

func TestTheRefOfAMissingFileIsNotPassedAsItsContent(t *testing.T) {
	run(t, "", "", func(r *rig) {
		r.withTool(takesFiles, servertest.Echo)
		ann := r.ann("")
		ann.Do("POST", "/functions/a__take", `{"content":"upload:notes.txt"}`).Want(422, "no file")
		ann.Do("POST", "/functions/a__take", `{"content":"upload:uploads/3f2a9c01b7e4/README"}`).Want(422, "no file")
		ann.Do("POST", "/functions/a__take", `{"content":"upload:done"}`).Want(200, "upload:done")
	})
}

func TestRulesOnFilesDoNotRefuseATextThatBeginsLikeARef(t *testing.T) {
	run(t, "", "roles: {tools: {allow: ['a__*']}}", func(r *rig) {
		r.withTool(takesFiles, servertest.Echo)
		ann := r.ann(`, "roles": ["tools"]`)
		ann.Do("POST", "/functions/a__take", `{"content":"upload: sent a.txt"}`).Want(200, "upload: sent a.txt")
		ann.Do("POST", "/functions/a__take", `{"content":"upload:\n  dir: /tmp"}`).Want(200, "dir: /tmp")
		ann.Do("POST", "/functions/a__take", `{"content":"upload:a.txt"}`).Want(403, "denied")
	})
}

func TestARefThatNeedsApprovalIsDenied(t *testing.T) {
	run(t, "", `policy: [{name: sure, when: 'tool == "bridge:files.read"', effect: ask}]`, func(r *rig) {
		r.withTool(takesFiles, servertest.Echo)
		ann := r.ann("")
		ann.Do("PUT", "/files/a.txt", "hi").Want(201)
		ann.Do("POST", "/functions/a__take", `{"path":"upload:a.txt"}`, background).Want(403, "denied", "nobody can be asked")
	})
}

func TestARepeatGetsTheFirstOutcomeThoughItsFileHasChanged(t *testing.T) {
	run(t, "", "", func(r *rig) {
		r.withTool(takesFiles, servertest.Echo)
		ann := r.ann("")
		call := func() {
			ann.Do("POST", "/functions/a__take", `{"content":"upload:a.txt"}`, "Idempotency-Key: k").Want(200, "first")
		}
		ann.Do("PUT", "/files/a.txt", "first").Want(201)
		call()
		ann.Do("PUT", "/files/a.txt", "second")
		call()
		ann.Do("DELETE", "/files/a.txt", "").Want(204)
		call()
		equal(t, "runs", r.runsOfA(), 1)
	})
}
