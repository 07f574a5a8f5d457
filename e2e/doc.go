// Package e2e holds the tests that drive the built binary as its users do.
package e2e
