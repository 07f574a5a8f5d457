//go:build pasted

package e2e

import (
	"strings"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

// TestPastedLinesOfTheOfficialApps leaves out those whose servers would call another host.
func TestPastedLinesOfTheOfficialApps(t *testing.T) {
	servers := M{}
	for _, name := range strings.Fields(`basic-preact basic-react basic-solid basic-svelte basic-vanillajs basic-vue budget-allocator
		cohort-heatmap customer-segmentation debug map scenario-modeler shadertoy sheet-music system-monitor threejs transcript pdf`) {
		servers[name] = h.Server([]string{"npx", "-y", "@modelcontextprotocol/server-" + name, "--stdio"}, M{"start": "on-demand"})
	}
	pdf := h.File(t, "a.pdf", "%PDF-1.1\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"+
		"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>>endobj\ntrailer<</Root 1 0 R>>")
	servers["pdf"].(M)["args"] = []string{"-y", "@modelcontextprotocol/server-pdf", "--stdio", pdf}
	config := h.Config(t, M{"mcpServers": servers, "stateDir": t.TempDir()})
	b := h.Launch(t, h.Options{Args: []string{"--config", config}, Env: []string{readersPath(t)}})
	for name := range servers {
		h.Within(t, 10*time.Minute, name+" to be installed", func() bool { return b.Server(name).Int("tools") > 0 })
	}
	calls := M{}
	for _, tool := range b.Get("/tools").At("tools").List() {
		if strings.Contains(tool.At("_meta").Raw, "resourceUri") && !strings.Contains(tool.At("_meta").Raw, `["app"]`) {
			calls[tool.Str("name")] = M{}
		}
	}
	calls["pdf__display_pdf"] = M{"url": pdf}
	wantEqual(t, "every server has a view", len(calls) >= len(servers), true)
	h.Exec(t, h.Script(t, "apps-browser.mjs", findChromium(t), b.URL, h.JSON(t, calls))).Want(0)
}
