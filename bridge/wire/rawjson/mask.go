package rawjson

import (
	"bytes"
	"slices"
	"strings"
)

// maxWordLength is that of "capabilities".
const maxWordLength = 12

// MaskStrings returns valid JSON with each secret in its strings replaced by ***, however the strings are escaped.
// A secret that is a plain word, such as "postgres", is replaced only in prose, since names and schemas may need the same word.
func MaskStrings(text []byte, secrets []string) []byte {
	unusual := slices.DeleteFunc(slices.Clone(secrets), isWord)
	var masked, previous []byte
	copied := 0
	for at := 0; ; {
		opening := bytes.IndexByte(text[at:], '"')
		if opening < 0 {
			break
		}
		start := at + opening
		wanted := unusual
		if holdsProse(previous) && string(bytes.TrimSpace(text[at:start])) == ":" {
			wanted = secrets
		}
		at = stringEnd(text, start)
		previous = text[start:at]
		if replaced, wasFound := maskString(previous, wanted); wasFound {
			masked = append(append(masked, text[copied:start]...), replaced...)
			copied = at
		}
	}
	if masked == nil {
		return text
	}
	return append(masked, text[copied:]...)
}

func isWord(secret string) bool {
	return len(secret) <= maxWordLength && !strings.ContainsFunc(secret, func(r rune) bool { return r < 'a' || r > 'z' })
}

func holdsProse(quotedName []byte) bool {
	switch string(quotedName) {
	case `"text"`, `"message"`, `"data"`:
		return true
	}
	return false
}

func maskString(quoted []byte, secrets []string) (_ []byte, wasFound bool) {
	isPlain := bytes.IndexByte(quoted, '\\') < 0
	var decoded string
	for _, secret := range secrets {
		if len(quoted) < len(secret) || isPlain && !bytes.Contains(quoted, []byte(secret)) {
			continue
		}
		if decoded == "" {
			decoded = String(quoted)
		}
		wasFound = wasFound || strings.Contains(decoded, secret)
		decoded = strings.ReplaceAll(decoded, secret, "***")
	}
	if !wasFound {
		return nil, false
	}
	return Quote(decoded), true
}
