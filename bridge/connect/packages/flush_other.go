//go:build !linux

package packages

// flush does nothing: only Linux can write out one file system and wait for it.
func flush(string) error { return nil }
