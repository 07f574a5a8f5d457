package backup

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/storage/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPlaces(t *testing.T, ledger string) (root string, _ Places) {
	root = t.TempDir()
	t.Cleanup(func() { _ = folders.Remove(root) })
	in := func(name string) string { return filepath.Join(root, name) }
	return root, Places{StateDir: in("state"), UsersDir: in("state/users"), Ledger: in(ledger), Pins: in("pins.json")}
}

// filesIn gives each file's content and each link's target, apart from the databases.
func filesIn(root string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		name := filepath.ToSlash(must(filepath.Rel(root, path)))
		if target, err := os.Readlink(path); err == nil {
			files[name] = "-> " + target
		} else if !entry.IsDir() && !strings.Contains(name, ".db") {
			files[name] = string(must(os.ReadFile(path)))
		}
		return nil
	})
	return files
}

// backUp returns the backup of an open database and some files, and a secret that the database holds.
func backUp(t *testing.T) (file string, secret []byte) {
	root, from := newPlaces(t, "audit.jsonl")
	db := must(sqlite.Open(from.StateDir))
	defer func() { _ = db.Close() }()
	for _, name := range []string{
		"state/users/ann/locked/é.txt", "state/users/.servers/ann/memory/graph", "state/users/.uploads/part", "state/packages/cache",
		"audit.jsonl", "audit.jsonl.000000000007", "audit.jsonl.lock", "pins.json", "bridge.yaml",
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(root, name), []byte(name), 0o600))
	}
	check(t, os.Symlink("../../../bridge.yaml", filepath.Join(from.UsersDir, "ann", "link")))
	check(t, os.Chmod(filepath.Join(from.UsersDir, "ann", "locked"), 0o500))
	file, secret = filepath.Join(t.TempDir(), "backup.tar.gz"), must(db.Secret(t.Context(), "a"))
	if notes := must(Write(t.Context(), file, from)); notes != nil {
		t.Errorf("it noted %q", notes)
	}
	if _, err := Write(t.Context(), file, from); err == nil {
		t.Error("it wrote over a file")
	}
	return file, secret
}

func TestRestoreBringsBackAllStateAndNothingElse(t *testing.T) {
	file, secret := backUp(t)
	root, to := newPlaces(t, "other.log")
	must(Restore(t.Context(), file, to))
	want := map[string]string{
		"state/users/ann/locked/é.txt": "state/users/ann/locked/é.txt", "state/users/ann/link": "-> ../../../bridge.yaml",
		"state/users/.servers/ann/memory/graph": "state/users/.servers/ann/memory/graph",
		"other.log":                             "audit.jsonl", "other.log.000000000007": "audit.jsonl.000000000007",
		"pins.json": "pins.json",
	}
	if got := filesIn(root); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	db := must(sqlite.Open(to.StateDir))
	defer func() { _ = db.Close() }()
	if !bytes.Equal(must(db.Secret(t.Context(), "a")), secret) {
		t.Error("the database lacks what its log held")
	}
	if _, err := Restore(t.Context(), file, to); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("a second restore gave %v", err)
	}
}

func TestRestoreKeepsALedgerThatExists(t *testing.T) {
	file, _ := backUp(t)
	root, to := newPlaces(t, "audit.jsonl")
	check(t, os.WriteFile(to.Ledger, []byte("newer"), 0o600))
	notes, files := must(Restore(t.Context(), file, to)), filesIn(root)
	if len(notes) != 1 || files["audit.jsonl"] != "newer" || files["state/restored-ledger/ledger"] != "audit.jsonl" {
		t.Errorf("it noted %q, and left %q", notes, files)
	}
}

func TestABackupThatIsCutShortAnywhereChangesNothing(t *testing.T) {
	file, _ := backUp(t)
	whole := must(os.ReadFile(file))
	lengths := []int{0, len(whole) / 2, len(whole) - 1}
	for at := range whole {
		if bytes.HasPrefix(whole[at:], []byte("\x1f\x8b\x08\x00")) {
			lengths = append(lengths, at)
		}
	}
	for _, length := range lengths {
		check(t, os.WriteFile(file, whole[:length], 0o600))
		root, to := newPlaces(t, "audit.jsonl")
		_, err := Restore(t.Context(), file, to)
		if left := must(os.ReadDir(root)); err == nil || !strings.Contains(err.Error(), "is damaged") || len(left) > 0 {
			t.Errorf("%d of %d bytes gave %v, and left %v", length, len(whole), err, left)
		}
	}
}

func TestRestoreRefusesTheLogOfARemovedDatabase(t *testing.T) {
	file, _ := backUp(t)
	_, to := newPlaces(t, "audit.jsonl")
	check(t, os.Mkdir(to.StateDir, 0o700))
	check(t, os.WriteFile(filepath.Join(to.StateDir, "bridge.db-wal"), []byte("frames"), 0o600))
	if _, err := Restore(t.Context(), file, to); err == nil || !strings.Contains(err.Error(), "bridge.db-wal") {
		t.Errorf("it gave %v", err)
	}
}

func TestAFolderWithNoStateIsNotQuietlyBackedUp(t *testing.T) {
	root, from := newPlaces(t, "audit.jsonl")
	file := filepath.Join(root, "backup.tar.gz")
	check(t, os.Mkdir(from.StateDir, 0o700))
	if _, err := Write(t.Context(), file, from); err == nil || !strings.Contains(err.Error(), "no bridge's state") {
		t.Errorf("an empty folder gave %v", err)
	}
	from.UsersDir = t.TempDir()
	if notes := must(Write(t.Context(), file, from)); len(notes) != 1 || !strings.Contains(notes[0], "no database") {
		t.Errorf("users' folders alone gave %q", notes)
	}
}

func TestAFolderThatChangesWhileItIsCopiedIsCopiedAgain(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup.tar.gz")
	check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("old"), 0o600))
	walks := 0
	out := must(createArchive(t.Context(), file))
	check(t, out.add(source{dir: dir, as: usersPart, rename: func(name string) string {
		if name != "." {
			return name
		}
		walks++
		if walks == 2 { // the walk after the first copy
			check(t, os.WriteFile(filepath.Join(dir, "a"), []byte("newer"), 0o600))
		}
		return ""
	}}))
	check(t, out.close())
	root, to := newPlaces(t, "audit.jsonl")
	must(Restore(t.Context(), file, to))
	if got := filesIn(root)["state/users/a"]; got != "newer" || out.notes != nil {
		t.Errorf("it holds %q, and noted %q", got, out.notes)
	}
}
