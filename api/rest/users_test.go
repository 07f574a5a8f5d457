package rest_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
)

const deleteAnn = "/v1/users/ann?data=true"

func TestADeletionLeavesNothingAndSaysWhatItFound(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann, secret := r.ann(""), `{"text": "`+strings.Repeat("her-secret ", 2000)+`"}`
		start(ann, "a__echo", secret, sameKey)
		path := ann.Do("PUT", "/files/cache/a.txt", "hers").Want(201).Text("path")
		equal(t, "chmod", os.Chmod(filepath.Dir(path), 0o500), nil)
		running := start(ann, "b__blocks", "{}")
		r.settings = strings.Replace(r.settings, "b: {", "b: {args: [new], ", 1)
		r.Reload(r.settings)

		r.admin().Do("DELETE", deleteAnn+"&org=other", "").Want(200, `"org":"other"`, `"calls":0`, `"folders":0`, `"processes":0`)
		r.admin().Do("DELETE", deleteAnn, "").Want(200, `"principal":"user:ann"`, `"calls":2`, `"folders":1`, `"processes":2`,
			`"accounts":0`)
		synctest.Wait()
		for name, server := range r.servers {
			for _, process := range server.Running() {
				equal(t, "the owner of a process of "+name, process.Launch.Owner, "")
			}
		}
		r.wantNot(r.read("state/calls.db")+r.read("state/calls.db-wal"), "her-secret")
		_, err := os.Stat(filepath.Dir(filepath.Dir(path)))
		equal(t, "the folder is gone", os.IsNotExist(err), true)
		r.ann("").Do("GET", running, "").Want(404)
		r.ann("").Do("POST", "/tools/a__echo", "{}", sameKey).Want(200)
	})
}

func TestLinksThatAServiceMadeForAUserDoNotOpenTheNextHolders(t *testing.T) {
	run(t, "", "", func(r *rig) {
		service, stranger := r.As(r.key(`"roles": ["service"]`), "X-On-Behalf-Of-User-Id: ann"), apitest.Client{Bridge: r.Bridge}
		for range 2 {
			file := service.Do("PUT", "/files/a.txt", "first").Want(201).Text("url")
			ticket := service.Do("POST", "/events/tab/ticket", "").Want(200).Text("url") + "&once=true"
			media := regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(service.Do("GET", start(service, "a__image", "{}"),
				"").Body())[1]
			for _, link := range []string{file, ticket, media} {
				stranger.Do("GET", link, "").Want(200)
			}
			r.admin().Do("DELETE", deleteAnn, "").Want(200)
			service.Do("PUT", "/files/a.txt", "next").Want(201)
			for _, link := range []string{file, ticket, media} {
				stranger.Do("GET", link, "").Want(401)
			}
		}
	})
}

func TestARestartSoonAfterADeletionKeepsTheReturnedUsersResults(t *testing.T) {
	run(t, "", "", func(r *rig) {
		r.admin().Do("DELETE", deleteAnn, "").Want(200)
		call := start(r.ann(""), "a__echo", `{"text": "new"}`)
		r.restart()
		time.Sleep(time.Second)
		r.ann("").Do("GET", call, "").Want(200, "new")
	})
}

func TestAnotherBridgeOnTheStateFolderForgetsADeletedUsersResults(t *testing.T) {
	run(t, "", "", func(r *rig) {
		start(r.ann(""), "a__echo", `{"text": "hers"}`, onTab)
		r.StartBeside(r.settings, r.servers).As(adminToken).Do("DELETE", deleteAnn, "").Want(200, `"calls":1`)
		time.Sleep(time.Second)
		r.ann("").Do("GET", "/calls", "").Want(200, `"calls":[]`)
		r.wantNot(r.ann("").Do("GET", "/events/tab?once=true", "").Want(200).Body(), "hers")
	})
}

func TestAServiceDeletesOnlyAUserWhoseThingsItCovers(t *testing.T) {
	run(t, "", "", func(r *rig) {
		service := func(toolsets string) apitest.Client {
			return r.As(r.key(`"roles": ["service"], "toolsets": ` + toolsets))
		}
		ann := r.ann("")
		service("[]").Do("DELETE", deleteAnn, "").Want(403, "may use no server")
		ann.Do("PUT", "/files/a.txt", "hers").Want(201)
		service(`["b"]`).Do("DELETE", deleteAnn, "").Want(403, "folders")
		call := start(ann, "a__echo", "{}")
		service(`["b"]`).Do("DELETE", "/v1/users/ann", "").Want(403, "processes")
		ann.Do("GET", call, "").Want(200)
		service(`["a"]`).Do("DELETE", deleteAnn, "").Want(200, `"calls":1`)
		ann.Do("GET", call, "").Want(401)
	})
}

func TestAServiceThatMayNotDeleteFilesErasesNoFolderAndTheLedgerSaysSo(t *testing.T) {
	run(t, "", `roles: {reader: {allow: ["*__echo", "bridge:files.read"]}, staff: {allow: ["*"]}}`, func(r *rig) {
		equal(t, "warnings", strings.Join(r.App.Directory.Settings().Notes, " "), "")
		r.ann(`, "roles": ["staff"]`).Do("PUT", "/files/a.txt", "hers").Want(201)
		r.As(r.key(`"roles": ["service", "reader"]`)).Do("DELETE", deleteAnn, "").Want(403, "bridge:files.delete")
		r.As(r.key(`"roles": ["service", "staff"]`)).Do("DELETE", deleteAnn, "").Want(200, `"folders":1`)
		r.Stop()
		decisions := regexp.MustCompile(`"method":"users/erase".*"decision":"(\w+)"`).FindAllStringSubmatch(r.read("ledger.jsonl"), -1)
		if len(decisions) != 2 || decisions[0][1] != "deny" || decisions[1][1] != "allow" {
			t.Errorf("the ledger has %q", decisions)
		}
	})
}
