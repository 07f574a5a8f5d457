package jobs_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const mixedContent = `{"content":[{"type":"text","text":"a"},{"type":"image","mimeType":"image/png","data":"aGk="},` +
	`{"type":"resource","resource":{"uri":"x:y","blob":"!"}},{"type":"resource_link","uri":"x:y"}]}`

type anyGrant struct{}

func (anyGrant) Resume(_ context.Context, grant string) (*auth.Principal, error) {
	return &auth.Principal{Grant: grant}, nil
}

func TestAMediaURLOpensOneBlockForAnHour(t *testing.T) {
	withRig(t, func(r *rig) {
		r.caller.Principal.Grant = "ann's grant"
		job := r.start("raw", mixedContent, "")
		r.want(r.event(0, "media"), shown(job, "media"))
		media := slices.Collect(rawjson.Elements([]byte(shown(job, "media"))))
		r.want(len(media), 3)
		r.want(rawjson.Split(media[0]).Text("mime_type"), "image/png")
		path, signature, _ := strings.Cut(rawjson.Split(media[0]).Text("url"), "?signature=")
		r.want(path, "/calls/"+job.ID+"/content/1")

		open := func(call, index string) (*auth.Principal, error) {
			return r.app.Links.Open(r.Context(), anyGrant{}, links.Media(call, index), signature)
		}
		sleep(59 * time.Minute)
		principal, err := open(job.ID, "1")
		r.check(err)
		r.want(principal.Grant, "ann's grant")
		r.wantFault(errorOf(open(job.ID, "2")), fault.Unauthorized, "")
		r.wantFault(errorOf(open("other", "1")), fault.Unauthorized, "")
		sleep(2 * time.Minute)
		r.wantFault(errorOf(open(job.ID, "1")), fault.Unauthorized, "")
	})
}

func TestEachContentBlockIsGivenAsBytes(t *testing.T) {
	withRig(t, func(r *rig) {
		job := r.start("raw", mixedContent, "")
		for index, want := range map[int]string{0: "text/plain a", 1: "image/png hi"} {
			content, err := job.Content(index)
			r.check(err)
			r.want(content.MediaType+" "+string(content.Bytes), want)
		}
		link, err := job.Content(3)
		r.check(err)
		r.want(link.Link, "x:y")
		r.wantFault(errorOf(job.Content(2)), fault.ServerFailed, "base64")
		r.wantFault(errorOf(job.Content(4)), fault.NotFound, "4 content blocks")
		r.wantFault(errorOf(job.Content(-1)), fault.NotFound, "4 content blocks")
	})
}
