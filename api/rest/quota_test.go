package rest_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/servers/servertest"
)

// fill writes as a tool would, and lets the measurement that follows a call happen.
func (r *rig) fill(dir string, size int) {
	if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(filepath.Join(dir, "made"), make([]byte, size), 0o600) != nil {
		r.t.Fatal("cannot write in", dir)
	}
	<-time.After(time.Second)
	synctest.Wait()
}

func (r *rig) addFileTools() {
	done := func(context.Context, *servertest.Call) (string, error) { return `{"content":[]}`, nil }
	r.servers["a"].DefineTool(`{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`, done)
	r.servers["a"].Tool("deleteNotes", done)
	r.servers["a"].Tool("format", done)
	r.restart()
}

func TestAFullFolderRefusesWhatWouldAddToItUntilItsUserMakesRoom(t *testing.T) {
	run(t, "", "files: {quota: 1KiB}", func(r *rig) {
		r.addFileTools()
		ann := r.ann("")
		dir := filepath.Dir(ann.Do("PUT", "/files/a.txt", "text").Want(201).Text("path"))
		ann.Do("POST", "/tools/a__format", "{}").Want(200)
		r.fill(dir, 2000)
		ann.Do("POST", "/tools/a__format", "{}").Want(413, "files.quota", "DELETE /files")
		ann.Do("PUT", "/files/b.txt", "").Want(413, "is over its quota")
		ann.Do("GET", "/files", "").Want(200, `"overLimit":"your folder is over`, `"made"`)
		ann.Do("POST", "/tools/a__read", "{}").Want(200)
		ann.Do("POST", "/tools/a__deleteNotes", "{}").Want(200)
		r.admin().Do("POST", "/tools/a__format", "{}").Want(200)

		r.fill(dir, 3000)
		ann.Do("POST", "/tools/a__deleteNotes", "{}").Want(413)
		ann.Do("DELETE", "/files/made", "").Want(204)
		ann.Do("POST", "/tools/a__format", "{}").Want(200)
		r.wantNot(ann.Do("GET", "/files", "").Want(200).Body(), "overLimit")
	})
}

func TestAFullServerDirStopsOnlyItsServerAndCanBeErased(t *testing.T) {
	run(t, `env: {DATA: "${serverDir}"}`, "files: {quota: 1KiB}", func(r *rig) {
		ann := r.ann("")
		userDir := filepath.Dir(ann.Do("PUT", "/files/a.txt", "text").Want(201).Text("path"))
		serverDir := filepath.Join(filepath.Dir(userDir), ".servers", filepath.Base(userDir), "a")
		ann.Do("POST", "/tools/a__echo", "{}").Want(200)
		ann.Do("DELETE", "/servers/a/data", "").Want(409)
		r.fill(serverDir, 2000)
		ann.Do("POST", "/tools/a__echo", "{}").Want(413, "DELETE /servers/a/data")
		ann.Do("POST", "/tools/b__echo", "{}").Want(200)
		ann.Do("PUT", "/files/b.txt", "text").Want(201)
		ann.Do("DELETE", "/servers/c/data", "").Want(404)
		r.admin().Do("DELETE", "/servers/a/data", "").Want(409)

		ann.Do("DELETE", "/servers/a/data", "").Want(204)
		ann.Do("POST", "/tools/a__echo", "{}").Want(200)
		ann.Do("GET", "/files/a.txt", "").Want(200)
		_, err := os.Stat(filepath.Join(serverDir, "made"))
		equal(t, "the data is gone", os.IsNotExist(err), true)
	})
}

func TestAFolderThatNoServerNamesIsOpenForAConfinedOne(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux confines servers")
	}
	run(t, "", "files: {quota: 1KiB}", func(r *rig) {
		dir := filepath.Dir(r.ann("").Do("PUT", "/files/a.txt", "text").Want(201).Text("path"))
		r.Reload(strings.Replace(r.settings, `args: ["${userDir}"]`, "sandbox: false", 1))
		ann := r.ann("")
		ann.Do("GET", "/files", "").Want(200, "a.txt")
		ann.Do("POST", "/tools/b__echo", "{}").Want(200)
		r.fill(dir, 2000)
		ann.Do("POST", "/tools/b__echo", "{}").Want(413)
		ann.Do("POST", "/tools/a__echo", "{}").Want(200) // it is not given the folder
		ann.Do("GET", "/files", "").Want(200, `"made"`)
		ann.Do("DELETE", "/files/made", "").Want(204)
		ann.Do("POST", "/tools/b__echo", "{}").Want(200)
	})
}

// empty makes room as a tool or another node would, and waits for less than the next measurement.
func (r *rig) empty(dir string) {
	if err := os.Remove(filepath.Join(dir, "made")); err != nil {
		r.t.Fatal(err)
	}
	<-time.After(10 * time.Millisecond)
}

func serverDirOf(userDir string) string {
	return filepath.Join(filepath.Dir(userDir), ".servers", filepath.Base(userDir), "a")
}

func TestRoomThatAToolOrAnotherNodeMakesCountsForTheNextCall(t *testing.T) {
	run(t, `env: {DATA: "${serverDir}"}`, "files: {quota: 1KiB}", func(r *rig) {
		ann := r.ann("")
		userDir := filepath.Dir(ann.Do("PUT", "/files/a.txt", "text").Want(201).Text("path"))
		ann.Do("POST", "/tools/a__echo", "{}").Want(200)
		for _, dir := range []string{userDir, serverDirOf(userDir)} {
			r.fill(dir, 2000)
			ann.Do("POST", "/tools/a__echo", "{}").Want(413)
			r.empty(dir)
			ann.Do("POST", "/tools/a__echo", "{}").Want(200)
		}
	})
}

func TestAFullServerDirCanBeErasedAfterARestart(t *testing.T) {
	run(t, `env: {DATA: "${serverDir}"}`, "files: {quota: 1KiB}", func(r *rig) {
		userDir := filepath.Dir(r.ann("").Do("PUT", "/files/a.txt", "text").Want(201).Text("path"))
		r.fill(serverDirOf(userDir), 2000)
		r.restart()
		r.ann("").Do("DELETE", "/servers/a/data", "").Want(204)
	})
}

func TestAFullFolderThatNoServerNamesOpensOnABridgeThatHasSeenNoCall(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux confines servers")
	}
	run(t, "", "files: {quota: 1KiB}", func(r *rig) {
		r.fill(filepath.Dir(r.ann("").Do("PUT", "/files/a.txt", "text").Want(201).Text("path")), 2000)
		r.restart()
		r.Reload(strings.Replace(r.settings, `args: ["${userDir}"]`, "sandbox: false", 1))
		ann := r.ann("")
		ann.Do("GET", "/files", "").Want(200, `"made"`)
		ann.Do("DELETE", "/files/made", "").Want(204)
	})
}
