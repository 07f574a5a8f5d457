package rawjson

import (
	"bytes"
	"strings"
)

// MaskStrings returns valid JSON with each secret in its strings replaced by ***, however the strings are escaped.
func MaskStrings(text []byte, secrets []string) []byte {
	var masked []byte
	copied := 0
	for at := 0; ; {
		opening := bytes.IndexByte(text[at:], '"')
		if opening < 0 {
			break
		}
		start := at + opening
		at = stringEnd(text, start)
		if replaced, wasFound := maskString(text[start:at], secrets); wasFound {
			masked = append(append(masked, text[copied:start]...), replaced...)
			copied = at
		}
	}
	if masked == nil {
		return text
	}
	return append(masked, text[copied:]...)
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
