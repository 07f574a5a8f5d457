package e2e

import (
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestMain(m *testing.M) { h.Main(m) }
