package excerpt

import (
	"math/rand/v2"
	"strings"
	"testing"

	"mcpbridge/bridge/wire/rawjson"
)

func textOf(result string) string { return Of(Source{Result: []byte(result)}, 0, DefaultLength).Text }

func TestThePartsMakeUpTheWholeText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", "😀", `\n`, `\"`, `\\`, `\u00e9`, `\ud83d\ude00`}
	for range 200 {
		var quoted strings.Builder
		for range 1 + random.IntN(40) {
			quoted.WriteString(pieces[random.IntN(len(pieces))])
		}
		block := `{"type":"text","text":"` + quoted.String() + `"}`
		source := Source{CallID: "c1", Result: []byte(`{"content":[` + block + "," + block + `],"structuredContent":{"é":1}}`)}
		var read string
		for offset, length := 0, 1+random.IntN(9); ; {
			part := Of(source, offset, length)
			text, notice, _ := strings.Cut(part.Text, "\n\n[The result is cut")
			read, offset = read+text, part.NextOffset
			if (offset > 0) != strings.Contains(notice, Reader+` with {"call": "c1"`) {
				t.Fatalf("next offset %d, notice %q", offset, notice)
			}
			if offset == 0 {
				break
			}
		}
		line := rawjson.String([]byte(`"` + quoted.String() + `"`))
		if want := line + "\n" + line + "\n" + `{"é":1}`; read != want {
			t.Fatalf("got %q, want %q", read, want)
		}
	}
}

func TestStructuredContentIsGivenUnlessATextRepeatsIt(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"content":"hi"}}`:       "hi",
		`{"content":[{"type":"text","text":"{\n \"a\": 1\n}"}],"structuredContent":{"a":1}}`:   "{\n \"a\": 1\n}",
		`{"content":[{"type":"text","text":"[1, 2]"}],"structuredContent":{"result":[1,2]}}`:   "[1, 2]",
		`{"content":[{"type":"text","text":"Found one thing"}],"structuredContent":{"id":10}}`: "Found one thing\n{\"id\":10}",
		`{"content":[]}`: "[The result is empty.]",
	} {
		if got := textOf(result); got != want {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
}

func TestImagesGoAsImagesAndOtherFilesAsLinks(t *testing.T) {
	image, sound := strings.Repeat("QUJD", 100), strings.Repeat("REVG", 100)
	blocks := `[{"type":"image","mimeType":"image/png","data":"` + image + `"},` +
		`{"type":"audio","mimeType":"audio/wav","data":"` + sound + `"},` +
		`{"type":"resource","resource":{"uri":"x://a.pdf","blob":"` + sound + `"}}]`
	source := Source{
		BaseURL: "http://b", Result: []byte(`{"content":` + blocks + `,"structuredContent":{"content":` + blocks + `}}`),
		Media: []byte(`[{"index":1,"name":"a.wav","mime_type":"audio/wav","url":"/calls/1/content/1"}]`),
		Files: []byte(`[{"ref":"upload:out.md","size":3,"url":"https://c/files/out.md"}]`),
	}
	got := Of(source, 0, DefaultLength)
	if len(got.Images) != 1 || got.Images[0] != (Image{"image/png", image}) || len(Of(source, 1, 5).Images) > 0 {
		t.Errorf("images: %v", got.Images)
	}
	for text, isWanted := range map[string]bool{
		"http://b/calls/1/content/1 ": true, "upload:out.md": true, " https://c/files/out.md": true, "QUJD": false, "REVG": false,
	} {
		if strings.Contains(got.Text, text) != isWanted {
			t.Errorf("%q in %q: want %v", text, got.Text, isWanted)
		}
	}
}

func TestAFailureIsTold(t *testing.T) {
	if got := Of(Source{Failure: "it was not approved"}, 0, 99); !got.IsError || got.Text != "it was not approved" {
		t.Errorf("got %+v", got)
	}
}
