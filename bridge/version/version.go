// Package version names this build.
package version

// Number is the release's version. The linker sets it in release builds.
var Number = "0.1.0"
