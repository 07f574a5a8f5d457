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

func TestADeletionLeavesTheCopyThatAnOperatorHasRenamed(t *testing.T) {
	dir := versionOne(t)
	upgraded, kept := opened(t, dir), filepath.Join(dir, fileName+".schema-1")
	equal(t, os.Rename(kept, kept+".bak"), nil)
	equal(t, os.WriteFile(kept+".partial", nil, 0o600), nil)

	equal(t, upgraded.Scrub(t.Context()), nil)
	equal(t, exists(kept+".bak"), true)
	equal(t, exists(kept+".partial"), false)
}

func TestADeletionDoesNotFailOnACopyThatAParallelOneHasRemoved(t *testing.T) {
	equal(t, removeCopy(filepath.Join(t.TempDir(), fileName+".schema-1")), nil)
}
