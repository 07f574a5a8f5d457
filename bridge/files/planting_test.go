package files

import (
	"strings"
	"testing"
)

func TestOnlyNamesThatAServerWouldPickUpAreRefused(t *testing.T) {
	for _, c := range []struct {
		workDirs         []string
		refused, allowed string
	}{
		{nil, ".git .GIT/config a/.git/hooks/x bare/HEAD a/.hg/hgrc", "server.py .env .gitignore head package.json"},
		{
			[]string{""},
			"server.py server/__main__.py a/b/C.PY x.so .npmrc .env .venv/bin/python " +
				"node_modules/x/index.js package.json uv.toml x.dist-info/a libz.so.1 com/x/Main.class",
			"report.pdf data.json docs/.env site/app.js server.py.txt",
		},
		{[]string{"run/here"}, ".npmrc run/node_modules/x run/here/a/b.py RUN/here/.env", "other/a.py run/other/.env run/here/a.txt"},
	} {
		folder := Folder{}.Guarding(c.workDirs)
		for name := range strings.FieldsSeq(c.refused) {
			if folder.checkHarmless(name) == nil {
				t.Errorf("%s is allowed with servers in %q", name, c.workDirs)
			}
		}
		for name := range strings.FieldsSeq(c.allowed) {
			if err := folder.checkHarmless(name); err != nil {
				t.Errorf("with servers in %q: %v", c.workDirs, err)
			}
		}
	}
}
