//go:build !linux

package changes

import "errors"

var errNoWatch = errors.ErrUnsupported

// source reports nothing here, so every span is incomplete.
type source struct{}

func (source) add(int) (int32, error) { return 0, errNoWatch }

func (source) remove(int32) {}

func (source) read(func(event)) {}

func (source) close() {}

func eachDir(string, string, func(string, int) error) error { return errNoWatch }
