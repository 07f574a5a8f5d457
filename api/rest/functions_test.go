package rest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

// withTool gives the server a one more tool, and restarts the bridge so that it is listed.
func (r *rig) withTool(definition string, run servertest.Handler) {
	r.servers["a"].DefineTool(definition, run)
	r.restart()
}

const takesFiles = `{"name":"take","description":"Takes a file: or data: URI","inputSchema":{"type":"object","properties":{
"path":{"type":"string"},"uri":{"type":"string"},"content":{"type":"string"},"scan":{"type":"string","contentEncoding":"base64"}}}}`

func TestAFunctionGetsAFileInTheFormThatItWants(t *testing.T) {
	const rule = `policy: [{name: private, when: 'tool == "bridge:files.read" && args.path.startsWith("private")', effect: deny}]`
	run(t, "", "maxBody: 1KiB\n"+rule, func(r *rig) {
		r.withTool(takesFiles, servertest.Echo)
		ann := r.ann("")
		stored := ann.Do("POST", "/files/uploads/a%20b.txt", "hi").Want(201)
		ref, path := stored.Text("ref"), stored.Text("path")
		reply := ann.Do("POST", "/functions/a__take", fmt.Sprintf(`{"path":%q,"uri":%[1]q,"content":%[1]q,"scan":%[1]q}`, ref)).Want(200)
		equal(t, "the path", reply.Text("path"), path)
		equal(t, "the URI", reply.Text("uri"), "file://"+strings.ReplaceAll(path, " ", "%20"))
		equal(t, "the content", reply.Text("content")+" "+reply.Text("scan"), "hi aGk=")

		ann.Do("PUT", "/files/private", "secret").Want(201)
		ann.Do("PUT", "/files/large", strings.Repeat("x", 900)).Want(201)
		ann.Do("POST", "/functions/a__take", `{"scan":"upload:private"}`).Want(403, "denied")
		ann.Do("POST", "/functions/a__take", `{"scan":"upload:large"}`).Want(413, "maxBody")
		ann.Do("POST", "/functions/a__take", `{"path":"upload:../x"}`).Want(422, "no file")
		ann.Do("POST", "/functions/a__take", `{"content":"upload: done"}`).Want(200, "upload: done")
		ann.Do("POST", "/tools/a__take", `{"content":"upload:large"}`).Want(200, "upload:large")
		bob := r.As(r.admin().Do("POST", "/v1/tokens", `{"user": "bob"}`).Text("token"))
		bob.Do("POST", "/functions/a__take", fmt.Sprintf(`{"scan":%q}`, ref)).Want(422, "no file")
	})
}

func TestALongResultIsCutAndOnlyItsUserReadsOn(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann := r.ann("")
		ann.Do("GET", "/functions?maxLength=5", "").Want(200, "bridge_read_result")
		r.wantNot(ann.Do("GET", "/functions", "").Body(), "bridge_read_result")
		first := ann.Do("POST", "/functions/a__echo?maxLength=8", `{"a":"0123456789"}`).Want(200, `{\"a\":\"01\n\n[`, `"next_offset":8`)
		readOn := fmt.Sprintf(`{"call":%q,"offset":"8"}`, first.Text("call_id"))
		r.restart()
		equal(t, "the rest", r.ann("").Do("POST", "/functions/bridge_read_result", readOn).Want(200).Text("text"), `23456789"}`)
		r.admin().Do("POST", "/functions/bridge_read_result", readOn).Want(404)
		r.ann("").Do("POST", "/functions/a__echo?maxLength=0", "").Want(400, "maxLength")
		equal(t, "runs", r.runsOfA(), 1)
	})
}

func TestAFunctionInTheBackgroundIsApprovedAndFoundByItsKey(t *testing.T) {
	run(t, "", asksForFind, func(r *rig) {
		ann := r.ann("")
		ann.Do("GET", "/calls?key=k", "").Want(200, `{"calls":[]}`)
		call := ann.Do("POST", "/functions/a__find", "{}", background, "Idempotency-Key: k").Want(202, "input_required").Header("Location")
		ann.Do("GET", "/calls?key=k", "").Want(200, filepath.Base(call))
		r.admin().Do("GET", "/calls?key=k", "").Want(200, `{"calls":[]}`)
		ann.Do("GET", call+"/excerpt", "").Want(409)
		ann.Do("DELETE", call, "").Want(200)
		ann.Do("GET", call+"/excerpt", "").Want(200, `"is_error":true`, "cancelled")
		equal(t, "runs", r.runsOfA(), 0)
	})
}

func TestADocumentLinksWhatItsCallWrote(t *testing.T) {
	const roles = "roles: {all: {allow: ['*']}, tools: {allow: ['a__*']}}"
	run(t, "", roles, func(r *rig) {
		var dir string
		r.withTool(`{"name":"write","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://a"}}}`,
			func(_ context.Context, call *servertest.Call) (string, error) {
				return servertest.Text("done"), os.WriteFile(filepath.Join(dir, call.Text("arguments", "name")), []byte("made"), 0o600)
			})
		ann := r.ann(`, "roles": ["all"]`)
		dir = filepath.Dir(ann.Do("PUT", "/files/before", "x").Want(201).Text("path"))
		call := start(ann, "a__write", `{"name":"out.md"}`)
		r.restart()
		ann = r.ann(`, "roles": ["all"]`)
		document := ann.Do("GET", call, "").Want(200, `"files":[{"name":"out.md"`, `"arguments":{"name":"out.md"}`).Body()
		r.wantNot(document, "before")
		_, link, _ := strings.Cut(document, `"url":"`)
		link, _, _ = strings.Cut(link, `"`)
		r.As("").Do("GET", link, "").Want(200, "made")

		r.wantNot(ann.Do("GET", start(ann, "a__echo", `{"a":1}`), "").Want(200, `"files":[]`).Body(), `"arguments"`)
		withoutFiles := r.ann(`, "roles": ["tools"]`)
		withoutFiles.Do("GET", call, "").Want(404)
		r.wantNot(withoutFiles.Do("GET", "/calls", "").Want(200).Body(), "out.md")
		withoutFiles.Do("GET", start(withoutFiles, "a__write", `{"name":"other"}`), "").Want(200, `"files":[]`, "done")
		synctest.Wait()
		equal(t, "runs", len(r.servers["a"].Requests(mcp.CallTool)), 3)
	})
}
