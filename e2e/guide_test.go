package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// codeBlocks returns the blocks of one language in a page of the manual.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile(h.Root("docs", page))
	h.Check(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// readersPath is a PATH with the bridge and the pinned Node.
func readersPath(t *testing.T) string {
	t.Helper()
	return "PATH=" + strings.Join([]string{filepath.Dir(h.Binary(t)), filepath.Dir(h.Node(t)), os.Getenv("PATH")}, ":")
}
