package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"mcpbridge/bridge/connect/process"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` +
	`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"compare","version":"1"}}}`

// runAsWritten runs a line with no bridge, and gives the milliseconds to its first call's result. The caller closes the process.
func (r *rig) runAsWritten(ctx context.Context, line pastedLine) (*process.Process, float64, error) {
	folder := r.newFolder()
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, 0, err
	}
	spec := process.Spec{Command: line.command[0], Dir: r.bin, Env: environment(), Stderr: func(string) {}}
	for _, arg := range line.command[1:] {
		spec.Args = append(spec.Args, strings.ReplaceAll(arg, "${userDir}", folder))
	}
	began := time.Now()
	child, err := r.launcher.Start(spec)
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, child.Close)
	defer stop()
	if err := callOverStdio(child, line); err != nil {
		child.Close()
		return nil, 0, fmt.Errorf("%s: %w", strings.Join(line.command, " "), err)
	}
	return child, millisecondsSince(began), nil
}

func callOverStdio(child *process.Process, line pastedLine) error {
	call := `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" +
		fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, line.tool, line.arguments)
	replies := json.NewDecoder(child.Stdout())
	for _, request := range []string{initialize, call} {
		if _, err := fmt.Fprintln(child.Stdin(), request); err != nil {
			return err
		}
		if err := awaitResult(replies); err != nil {
			return err
		}
	}
	return nil
}

func awaitResult(replies *json.Decoder) error {
	for {
		var reply struct {
			Method string
			Result struct{ IsError bool }
			Error  json.RawMessage
		}
		switch err := replies.Decode(&reply); {
		case err != nil:
			return err
		case reply.Error != nil || reply.Result.IsError:
			return fmt.Errorf("a request failed: %s", reply.Error)
		case reply.Method == "":
			return nil
		}
	}
}
