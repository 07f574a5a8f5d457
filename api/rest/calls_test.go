package rest_test

import (
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
)

const (
	asksForFind = `policy: [{name: confirm, when: 'tool == "a__find"', effect: ask}]`
	sameKey     = "Idempotency-Key: 1"
	onTab       = "X-Connection-Id: tab"
)

func approve(client apitest.Client, owner apitest.Client, call string) *apitest.Reply {
	topic := regexp.MustCompile(`approval-\w+`).FindString(owner.Do("GET", call, "").Body())
	return client.Do("POST", call+"/input", fmt.Sprintf(`{"responses": {%q: {"action": "accept"}}}`, topic))
}

func TestACredentialReachesOnlyTheCallsThatItCouldHaveMade(t *testing.T) {
	run(t, "", asksForFind, func(r *rig) {
		ann := r.ann("")
		done, pending := start(ann, "a__echo", `{"text": "hers"}`, sameKey, onTab), start(ann, "a__find", "{}", onTab)
		for _, other := range []apitest.Client{
			r.ann(`, "toolsets": []`), r.ann(`, "toolsets": ["b"]`),
			r.As(r.key(`"roles": ["service"], "toolsets": []`), "X-On-Behalf-Of-User-Id: ann"),
		} {
			other.Do("GET", done, "").Want(404)
			other.Do("GET", done+"/content/0", "").Want(404)
			other.Do("GET", "/calls", "").Want(200, `"calls":[]`)
			other.Do("DELETE", pending, "").Want(404)
			approve(other, ann, pending).Want(404)
			r.wantNot(other.Do("POST", "/tools/a__echo", `{"text": "hers"}`, sameKey).Want(422).Body(), "hers")
			r.wantNot(other.Do("GET", "/events/tab?once=true&lastEventId=0-0", "").Want(200).Body(), "hers", "approval")
		}
		narrow := r.ann(`, "toolsets": ["a"]`)
		narrow.Do("POST", "/tools/a__echo", `{"text": "hers"}`, sameKey).Want(200, "hers")
		r.wantNot(narrow.Do("GET", "/events/tab?once=true", "").Want(200, "hers", "approval").Body(), "label")
		approve(narrow, ann, pending).Want(200)
		synctest.Wait()
		equal(t, "runs", r.runsOfA(), 2)

		r.restart()
		r.ann(`, "toolsets": []`).Do("GET", done, "").Want(404)
		r.ann("").Do("GET", done, "").Want(200, "hers")
	})
}

func TestACallUnderOneClaimIsNotAnothersToReadOrRepeat(t *testing.T) {
	for serverKeys, settings := range map[string]string{
		`overrides: {find: {args: {tenant: "${claim:tenant}"}}}`: "",
		`env: {TENANT: "${claim:tenant}"}`:                       "",

		"": `policy: [{name: own, when: 'server == "a" && args.of != claims.tenant'}]`,
	} {
		run(t, serverKeys, settings, func(r *rig) {
			first, second := r.ann(`, "claims": {"tenant": "A"}`), r.ann(`, "claims": {"tenant": "B"}`)
			call, unrelated := start(first, "a__find", `{"of": "A"}`, sameKey), start(first, "b__echo", "{}")
			second.Do("POST", "/tools/a__find", `{"of": "A"}`, sameKey).Want(422, "other rights, claims or headers")
			second.Do("GET", call, "").Want(404)
			second.Do("GET", unrelated, "").Want(200)
			r.ann(`, "claims": {"tenant": "A", "other": 1}`).Do("POST", "/tools/a__find", `{"of": "A"}`, sameKey).Want(200)
			equal(t, "runs", r.runsOfA(), 1)
		})
	}
}

func TestARepeatMustBringTheHeadersOfItsCall(t *testing.T) {
	run(t, `overrides: {find: {args: {tenant: "${header:X-Tenant}"}}}`, "", func(r *rig) {
		ann := r.ann("")
		call := start(ann, "a__find", "{}", sameKey, "X-Tenant: A")
		ann.Do("POST", "/tools/a__find", "{}", sameKey, "X-Tenant: B").Want(422)
		ann.Do("POST", "/tools/a__find", "{}", sameKey, "X-Tenant: A").Want(200)
		ann.Do("GET", call, "").Want(200)
	})
}

func TestAWaitGivesNothingToATokenThatHasExpiredMeanwhile(t *testing.T) {
	run(t, "", "", func(r *rig) {
		brief := r.ann(`, "expiresIn": 3`)
		brief.Do("GET", start(brief, "a__blocks", "{}")+"?wait=10s", "").Want(401)
	})
}

func TestACallThatReachedNoServerLeavesItsKeyUnused(t *testing.T) {
	for name, end := range map[string]func(r *rig, call string){
		"cancelled": func(r *rig, call string) { r.ann("").Do("DELETE", call, "").Want(200, "cancelled") },
		"stopped":   func(r *rig, _ string) { r.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "", "", func(r *rig) {
				r.servers["a"].DelayStart(5 * time.Second)
				call := start(r.ann(""), "a__echo", "{}", sameKey)
				time.Sleep(time.Second)
				end(r, call)
				r.wantNot(r.ann("").Do("GET", call, "").Want(200).Body(), "may have run")
				r.ann("").Do("POST", "/tools/a__echo", "{}", sameKey).Want(200)
				equal(t, "runs", r.runsOfA(), 1)
			})
		})
	}
}

func TestACallThatWasCancelledOnItsServerUsesUpItsKey(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann := r.ann("")
		ann.Do("DELETE", start(ann, "a__blocks", "{}", sameKey), "").Want(200)
		ann.Do("POST", "/tools/a__blocks", "{}", sameKey).Want(499)
		equal(t, "runs", r.runsOfA(), 1)
	})
}
