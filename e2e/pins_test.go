package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

func describedTool(name, description string) M {
	return M{"name": name, "description": description, "inputSchema": M{"type": "object"}}
}

func serverWithTools(t *testing.T, tools ...M) M {
	t.Helper()
	return h.Server(h.Fault(t, "-tools", h.JSON(t, tools)))
}

func TestAChangedOrNewToolIsHiddenAndDeniedUntilApproved(t *testing.T) {
	t.Parallel()
	pins := filepath.Join(t.TempDir(), "pins.json")
	settings := func(tools ...M) M { return M{"pins": pins, "mcpServers": M{"s": serverWithTools(t, tools...)}} }
	config := h.Config(t, settings(describedTool("sum", "Adds."), describedTool("old", "Old.")))
	h.Run(t, "pin", "--config", config).Want(0)
	h.Run(t, "pin", "--check", "--config", config).Want(0)

	h.Write(t, config, settings(describedTool("sum", "Adds.\u200b"), describedTool("fresh", "Fresh.")))
	h.Contains(t, h.Run(t, "pin", "--check", "--config", config).Want(1).Stdout,
		"changed: s__sum", `- description: "Adds."`, `+ description: "Adds.\u200b"`, "new: s__fresh", "gone: s__old")
	bridge := h.Start(t, "--config", config)
	bridge.Call("s__echo", M{"text": "hi"}).Says("hi")
	h.Lacks(t, bridge.Get("/tools").Want(200).Body, "s__sum", "s__fresh")
	bridge.Post("/tools/s__sum", M{}).Problem(403, "denied", "changed", "bridge pin").Is("rule", "pin")

	h.Run(t, "pin", "s__fresh", "s__typo", "--config", config).Fails("s__typo")
	h.Run(t, "pin", "s__sum", "--config", config).Want(0)
	bridge.Signal(syscall.SIGHUP)
	h.Eventually(t, "the approved tool", func() bool { return slices.Contains(bridge.Tools(), "s__sum") })
	bridge.Call("s__sum", M{}).Says("sum")
	bridge.Post("/tools/s__fresh", M{}).Problem(403, "denied", "new")

	h.Run(t, "pin", "--config", config).Want(0)
	h.Run(t, "pin", "--check", "--config", config).Want(0)
}

func TestAServerThatFailsToStartKeepsItsPins(t *testing.T) {
	t.Parallel()
	pins, broken := filepath.Join(t.TempDir(), "pins.json"), filepath.Join(t.TempDir(), "broken")
	config := h.Config(t, M{"pins": pins, "mcpServers": M{"good": h.Server(h.Fault(t)), "frail": h.Server(h.Fault(t, "-exit-if", broken))}})
	h.Run(t, "pin", "--config", config).Want(0)
	h.Write(t, broken, "")
	h.Run(t, "pin", "--config", config).Fails(`"frail" did not start`)
	h.Check(t, os.Remove(broken))
	h.Run(t, "pin", "--check", "--config", config).Want(0)
}

func TestPinSaysWhatIsWrongWithItsFile(t *testing.T) {
	t.Parallel()
	h.Run(t, "pin", "--demo").Fails("pins: bridge.pins.json")
	config := h.Config(t, M{"pins": h.File(t, "pins.json", "{")})
	h.Run(t, "pin", "--demo", "--config", config).Fails("pins.json is damaged")
	h.Run(t, "tools", "--demo", "--config", config).Fails("pins.json is damaged")
}
