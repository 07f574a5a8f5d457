// Package version names this build.
package version

// Number is the release's version. make dist reads it here.
const Number = "0.3.0"
