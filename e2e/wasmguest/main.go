//go:build wasip1

// Command wasmguest is a WASI server that misbehaves on request. It does without encoding/json and fmt to compile quickly.
package main

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		line := lines.Text()
		_, rest, isRequest := strings.Cut(line, `"id":`)
		if !isRequest {
			continue
		}
		_, _ = os.Stdout.WriteString(`{"jsonrpc":"2.0","id":` + rest[:strings.IndexAny(rest, ",}")] + `,"result":` + answer(line) + "}\n")
	}
}

func field(line, name string) string {
	_, rest, _ := strings.Cut(line, `"`+name+`":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func answer(line string) string {
	switch field(line, "method") {
	case "initialize":
		return `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"guest","version":"1"}}`
	case "tools/list":
		return `{"tools":[{"name":"do","inputSchema":{"type":"object"}}]}`
	case "tools/call":
		text, err := do(field(line, "what"), field(line, "path"))
		if err != nil {
			text = "refused: " + err.Error()
		}
		return `{"content":[{"type":"text","text":` + strconv.Quote(text) + `}]}`
	}
	return `{}`
}

func do(what, path string) (string, error) {
	switch what {
	case "spin":
		println("spinning")
		for n := 0; ; n++ {
			_ = n
		}
	case "allocate":
		for kept := []string{}; ; {
			kept = append(kept, strings.Repeat("x", 1<<20))
		}
	case "trap":
		return string(*(*byte)(unsafe.Add(unsafe.Pointer(new(byte)), 0xf000_0000))), nil
	case "sleep":
		time.Sleep(4 * time.Second)
	case "env":
		return strings.Join(os.Environ(), " "), nil
	case "read":
		text, err := os.ReadFile(path)
		return string(text), err
	case "list":
		entries, err := os.ReadDir(path)
		return strconv.Itoa(len(entries)), err
	case "write":
		return "done", os.WriteFile(path, []byte("written"), 0o600)
	case "truncate":
		_, err := os.OpenFile(path, os.O_RDONLY|os.O_TRUNC, 0)
		return "done", err
	case "remove":
		return "done", os.Remove(path)
	}
	return "done", nil
}
