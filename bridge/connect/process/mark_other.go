//go:build unix && !linux

package process

import "os/exec"

// marker marks nothing here, so a descendant that leaves its group is not found.
type marker struct{}

func (*marker) prefix() string { return "" }

func (*marker) startMarked(cmd *exec.Cmd) (mark uint64, err error) { return 0, cmd.Start() }

func startUnmarked(cmd *exec.Cmd) error { return cmd.Start() }

func bearers(uint64) []int { return nil }

func preferForOOMKill(int, uint64) {}
