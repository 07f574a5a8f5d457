package rest_test

import (
	"fmt"
	"strings"
	"testing"

	"mcpbridge/api/apitest"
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
