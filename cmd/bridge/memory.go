package main

import (
	"os"
	"runtime"
)

// heapFloor spaces out collections. With the few MiB that the bridge keeps, Go would collect a hundred times a second under load.
const heapFloor = 16 << 20

// raiseHeapFloor holds a block that is never touched, and so takes no real memory, until release is called.
func raiseHeapFloor() (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	block := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(block) }
}
