package excerpt

import (
	"fmt"
	"strings"
	"testing"
)

var oneFile = []byte(`[{"ref":"upload:out.md","size":3,"url":"https://c/files/out.md"}]`)

func TestAFailureIsToldBesideTheFilesThatWereWritten(t *testing.T) {
	got := Of(Source{Failure: "the call timed out", Files: oneFile, MoreFiles: true}, 0, DefaultLength).Text
	for _, want := range []string{"the call timed out", "upload:out.md", "More files"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestACutResultSaysWhereItsFilesAreListed(t *testing.T) {
	source := Source{Result: []byte(`{"content":[{"type":"text","text":"` + strings.Repeat("é", 5000) + `"}]}`), Files: oneFile}
	_, notice, _ := strings.Cut(Of(source, 0, 200).Text, "are at offset ")
	var offset int
	if _, err := fmt.Sscanf(notice, "%d", &offset); err != nil {
		t.Fatalf("no offset in %q: %v", notice, err)
	}
	if got := Of(source, offset, 200).Text; !strings.Contains(got, "https://c/files/out.md") {
		t.Errorf("at %d: %q", offset, got)
	}
}

func TestImagesThatWouldOverfillARequestGoAsLinks(t *testing.T) {
	block := `{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("QUJD", 1_000_000) + `"}`
	source := Source{
		Result: []byte(`{"content":[` + strings.Repeat(block+",", 3) + block + `]}`),
		Media:  []byte(`[{"index":3,"name":"d.png","mime_type":"image/png","url":"https://c/d.png"}]`),
	}
	got := Of(source, 0, DefaultLength)
	if len(got.Images) != 3 || !strings.Contains(got.Text, "https://c/d.png") {
		t.Errorf("%d images, and the text %q", len(got.Images), got.Text)
	}
}
