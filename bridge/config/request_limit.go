package config

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// nodeRequestLimit is just under the 10 MiB at which a server on the TypeScript SDK exits, failing every caller's calls.
const nodeRequestLimit Size = 10_000_000

// RequestLimit is the largest message that the server may be sent, or 0 for any. It reads the command's first line.
func (s *Server) RequestLimit() Size {
	if s.MaxRequest == 0 && s.Command != "" && s.runsOnNode() {
		return nodeRequestLimit
	}
	return s.MaxRequest
}

func (s *Server) runsOnNode() bool {
	name := strings.TrimSuffix(filepath.Base(s.Command), filepath.Ext(s.Command))
	if slices.Contains([]string{"node", "npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno"}, name) {
		return true
	}
	path, err := s.findCommand()
	if err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	first, _, _ := bufio.NewReader(file).ReadLine()
	return strings.HasPrefix(string(first), "#!") && strings.Contains(string(first), "node")
}
