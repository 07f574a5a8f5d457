package rawjson

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func first(text []byte) byte {
	if i := skipSpace(text, 0); i < len(text) {
		return text[i]
	}
	return 0
}

// IsObject reports whether text is an object.
func IsObject(text []byte) bool { return first(text) == '{' }

// IsArray reports whether text is an array.
func IsArray(text []byte) bool { return first(text) == '[' }

// IsString reports whether text is a string.
func IsString(text []byte) bool { return first(text) == '"' }

// IsNumber reports whether text is a number.
func IsNumber(text []byte) bool {
	c := first(text)
	return c == '-' || '0' <= c && c <= '9'
}

// IsTrue reports whether text is true.
func IsTrue(text []byte) bool { return first(text) == 't' }

// Absent reports whether text is missing or null.
func Absent(text []byte) bool {
	c := first(text)
	return c == 0 || c == 'n'
}

// String decodes a string into memory of its own. Another kind of value gives "".
func String(text []byte) string {
	if len(text) < 2 || text[0] != '"' {
		return ""
	}
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	decoded, _ := jsontext.AppendUnquote(nil, text) // a lone surrogate becomes U+FFFD
	return string(decoded)
}

// Number decodes a number that fits a float64.
func Number(text []byte) (float64, bool) {
	if !IsNumber(text) {
		return 0, false
	}
	n, err := strconv.ParseFloat(string(text), 64)
	return n, err == nil
}

// Quote encodes a string.
func Quote(s string) []byte { return AppendQuote(make([]byte, 0, len(s)+2), s) }

// AppendQuote appends the encoding of a string.
func AppendQuote(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // invalid UTF-8 becomes U+FFFD
	return dst
}

// Int encodes an integer.
func Int(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// Array joins values into an array.
func Array(values [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

// Raw is a field that Marshal writes as it is.
type Raw = jsontext.Value

// Marshal encodes one of the bridge's own documents. It panics on a value
// that has no JSON form, which only a programming error can bring.
func Marshal(document any) []byte {
	text, err := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		panic(err)
	}
	return text
}

// Unmarshal decodes text into a document, matching names exactly.
func Unmarshal(text []byte, document any) error {
	return json.Unmarshal(text, document, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// OneLine turns line ends into spaces, in place. In valid JSON they can only be white space.
func OneLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	for i, c := range text {
		if c == '\n' || c == '\r' {
			text[i] = ' '
		}
	}
	return text
}
