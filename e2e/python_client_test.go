package e2e

import (
	"os"
	"path/filepath"
	"testing"

	h "mcpbridge/e2e/harness"
)

// testPythonClient runs the client's own suite on the package in a folder.
func testPythonClient(t *testing.T, folder string) {
	t.Helper()
	const token = "the-python-client-token-0123456789"
	b := h.Serve(t, h.M{"auth": h.M{"token": token, "adminToken": adminToken, "userTokens": true}, "mcpServers": h.M{
		"f":   h.Server(h.Fault(t), h.M{"prefix": "", "cwd": "${userDir}"}),
		"old": h.Server(h.Fault(t, "-library", "old")),
	}, "policy": []M{{"name": "sure", "when": `has(args.text) && args.text == "approve"`, "effect": "ask"}}})
	env := []string{
		"PYTHONPATH=" + folder, "TEST_BRIDGE_URL=" + b.URL, "TEST_BRIDGE_TOKEN=" + token, "TEST_ADMIN_TOKEN=" + adminToken, fileForms,
	}
	imported := h.Exec(t, h.Python(t, "python", "-c", "import mcp_bridge; print(mcp_bridge.__file__)"), env...).Want(0)
	h.Contains(t, imported.Stdout, folder)
	suite := h.Exec(t, h.Python(t, "python", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider",
		"--basetemp", t.TempDir(), h.Root("clients", "python", "tests")), env...)
	t.Log(suite.Stdout)
	suite.Want(0)
}

func TestPythonClientWorksFromSource(t *testing.T) {
	t.Parallel()
	testPythonClient(t, h.Root("clients", "python", "src"))
}

func TestPythonClientWorksFromItsWheel(t *testing.T) {
	t.Parallel()
	wheels, site := t.TempDir(), t.TempDir()
	pip := func(command string, args ...string) {
		offline := []string{"-m", "pip", command, "--disable-pip-version-check", "--no-index", "--no-deps"}
		h.Exec(t, h.Python(t, "python", append(offline, args...)...)).Want(0)
	}
	pip("wheel", "--no-build-isolation", "--wheel-dir", wheels, h.Root("clients", "python"))
	pip("install", "--find-links", wheels, "--target", site, "mcp-bridge-client")
	_, err := os.Stat(filepath.Join(site, "mcp_bridge", "py.typed"))
	h.Check(t, err)
	testPythonClient(t, site)
}
