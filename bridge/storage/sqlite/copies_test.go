package sqlite

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnUpgradeKeepsACopyThatTheOlderBridgeOpensUntilADeletion(t *testing.T) {
	dir, older := versionOne(t), t.TempDir()
	upgraded, kept := opened(t, dir), filepath.Join(dir, fileName+".schema-1")
	equal(t, os.WriteFile(filepath.Join(older, fileName), must(os.ReadFile(kept)), 0o600), nil)
	equal(t, must(open(older, fileName, syncEachCommit, migrations()[:1])).Close(), nil)
	wantFixture(t, opened(t, older))

	equal(t, upgraded.Scrub(t.Context()), nil)
	equal(t, exists(kept), false)
}
