package rest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpbridge/api/apitest"
	"mcpbridge/api/rest"
)

func postForm(client apitest.Client, names ...string) *apitest.Reply {
	var body string
	for _, name := range names {
		body += fmt.Sprintf("--x\r\nContent-Disposition: form-data; name=\"f\"; filename=%q\r\n\r\ntext\r\n", name)
	}
	return client.Do("POST", "/files", body+"--x--\r\n", "Content-Type: multipart/form-data; boundary=x")
}

func TestFilesPassTheGatesAndLeaveLinesInTheLedger(t *testing.T) {
	const settings = `
roles: {reader: {allow: ["a__*", "bridge:files.read"]}, staff: {allow: ["*"]}, old: {allow: ["a__*"]}}
policy: [{name: private, when: 'tool.startsWith("bridge:files") && args.path.startsWith("private")'}]
rateLimits: {tools: {"bridge:files.delete": 1/m}}`
	run(t, "", settings, func(r *rig) {
		staff, reader := r.ann(`, "roles": ["staff"]`), r.ann(`, "roles": ["reader"]`)
		postForm(staff, "a.txt", "b.txt", "c.txt").Want(201)
		reader.Do("GET", "/files/a.txt", "").Want(200, "text")
		reader.Do("PUT", "/files/a.txt", "other").Want(403, `"rule":"role"`)
		reader.Do("DELETE", "/files/a.txt", "").Want(403, "bridge:files.delete")
		postForm(reader, "a.txt").Want(403)
		r.ann(`, "roles": ["old"]`).Do("GET", "/files", "").Want(403)

		postForm(staff, "d.txt", "private.txt").Want(403, `"rule":"private"`)
		staff.Do("DELETE", "/files/b.txt", "").Want(204)
		staff.Do("DELETE", "/files/c.txt", "").Want(429)
		r.wantNot(reader.Do("GET", "/files", "").Want(200, "a.txt", "c.txt").Body(), "b.txt", "d.txt")
		r.wantNot(staff.Do("GET", "/tools", "").Want(200).Body(), "bridge:")

		r.Stop()
		for line, count := range map[string]int{
			`"tool":"bridge:files.write","decision":"allow"`: 3, `"tool":"bridge:files.write","decision":"deny"`: 4,
			`"tool":"bridge:files.read","decision":"allow"`: 2, `"tool":"bridge:files.delete","decision":"allow"`: 1,
		} {
			equal(t, line, strings.Count(r.read("ledger.jsonl"), line), count)
		}
	})
}

func TestAnUploadCannotPlantWhatAServerWouldRun(t *testing.T) {
	run(t, `cwd: "${userDir}"`, "", func(r *rig) {
		r.ann("").Do("PUT", "/files/server.py", "").Want(403, "a server starts in this folder")
		postForm(r.ann(""), "notes.txt", ".env").Want(403)
		r.ann("").Do("GET", "/files", "").Want(200, `"files":[]`)
	})
	run(t, "", "", func(r *rig) { r.ann("").Do("PUT", "/files/server.py", "").Want(201) })
}

func TestALinkStaysShortWhateverItsTokenClaims(t *testing.T) {
	run(t, "", "", func(r *rig) {
		link := r.ann(fmt.Sprintf(`, "claims": {"long": "%03800d"}`, 0)).Do("PUT", "/files/a.txt", "hers").Want(201).Text("url")
		if len(link) > 200 {
			t.Errorf("the link has %d bytes", len(link))
		}
		r.restart()
		apitest.Client{Bridge: r.Bridge}.Do("GET", link, "").Want(200, "hers")
	})
}

func TestFilesAreListedWholeOrInPages(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann := r.ann("")
		for _, name := range []string{"a", "b/1", "b/2", "c"} {
			_, err := time.Parse(time.RFC3339, ann.Do("PUT", "/files/"+name, "").Want(201).Text("modified"))
			equal(t, "modified", err, nil)
		}
		first := ann.Do("GET", "/files?limit=2", "").Want(200, `"a"`, `"b/1"`, `"modified"`)
		r.wantNot(first.Body(), `"b/2"`, `"b"`)
		ann.Do("DELETE", "/files/b/1", "").Want(204)
		second := ann.Do("GET", "/files?limit=2&cursor="+first.Text("nextCursor"), "").Want(200, `"b/2"`, `"c"`)
		r.wantNot(second.Body(), `"a"`, "nextCursor")
		r.wantNot(ann.Do("GET", "/files?prefix=b&all=true", "").Want(200, `"b/2"`, "inode/directory").Body(), `"a"`, `"c"`)
		for _, query := range []string{"limit=0", "limit=x", "cursor=*", "all=x"} {
			ann.Do("GET", "/files?"+query, "").Want(400)
		}

		var long []string
		for i := range 200 {
			long = append(long, strings.Repeat("n", 50+i))
		}
		postForm(ann, long...).Want(201)
		streamed := ann.Do("GET", "/files", "").Want(200)
		var list rest.FileList
		equal(t, "decoding", json.Unmarshal([]byte(streamed.Body()), &list), nil)
		equal(t, "the files", len(list.Files), 203)
		equal(t, "the length of a stream", streamed.Header("Content-Length"), "")
	})
}
