package fileargs

import (
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/rawjson"
)

// Form is a way in which a tool takes a file.
type Form string

// The forms, as the clients name them.
const (
	Path    Form = "path"
	FileURI Form = "fileUri"
	DataURI Form = "dataUri"
	Base64  Form = "base64"
	Text    Form = "text"
)

var (
	wordStart    = regexp.MustCompile(`([a-z])([A-Z])`)
	namesPath    = regexp.MustCompile(`\b(file ?)?paths?$|^(file ?name|file)s?$`)
	namesURI     = regexp.MustCompile(`\bur[il]s?$`)
	namesText    = regexp.MustCompile(`^(content|text|body)s?$`)
	saysBase64   = regexp.MustCompile(`base ?64`)
	saysFileURI  = regexp.MustCompile(`\bfile:(//|,| or | and | ur[il])|\bfile ur[il]\b`)
	saysDataURI  = regexp.MustCompile(`\bdata[ :-]?(ur[il]|\w+/)|\bdata: ur[il]`)
	saysPath     = regexp.MustCompile(`\bpath (to|of)\b`)
	uriFormats   = []string{"uri", "url", "data-url"}
	pathFormats  = []string{"path", "file-path"}
	bytesFormats = []string{"byte", "binary", "base64"}
)

// FormOf returns the form that an argument's name or schema asks for, or "". Many tools say it only in their own description.
// The clients decide in the same way, and testdata/forms.json holds all three to that.
func FormOf(name string, schema []byte, toolDescription string) Form {
	keywords := rawjson.Split(schema)
	words := strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(name, "$1 $2"), "_", " "))
	said, format := words+" "+strings.ToLower(keywords.Text("description")), keywords.Text("format")
	isURI := namesURI.MatchString(words) || slices.Contains(uriFormats, format)
	ofTool := strings.ToLower(toolDescription)
	switch {
	case keywords.Text("contentEncoding") == "base64", slices.Contains(bytesFormats, format):
		return Base64
	case slices.Contains(pathFormats, format), namesPath.MatchString(words) && !saysBase64.MatchString(said):
		return Path
	case format != "data-url" && (saysFileURI.MatchString(said) || isURI && saysFileURI.MatchString(ofTool)):
		return FileURI
	case slices.Contains(uriFormats, format), saysDataURI.MatchString(said), isURI && saysDataURI.MatchString(ofTool):
		return DataURI
	case saysBase64.MatchString(said):
		return Base64
	case saysPath.MatchString(said):
		return Path
	case namesText.MatchString(words):
		return Text
	}
	return ""
}
