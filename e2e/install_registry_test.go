//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	h "mcpbridge/e2e/harness"
)

const (
	packageToken = "registry-token-0123456789"
	// The two servers have one tool, which evaluates its argument.
	nodeProbe = `#!/usr/bin/env node
const fs = require("fs");
const run = (code) => { try { return String(eval(code)); } catch (error) { console.error(error.message); return error.code; } };
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "run", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: run(params.arguments.code) }] }),
  }[method]?.();
  const reply = result ? { result } : { error: { code: -32601, message: "" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
`
	pythonProbe = `import json, os, sys, traceback
def run(code):
    try:
        return str(eval(code))
    except OSError as error:
        traceback.print_exc()
        return error.strerror
def main():
    for request in map(json.loads, sys.stdin):
        reply = {"error": {"code": -32601, "message": ""}}
        if request["method"] == "initialize":
            about = {"name": "probe", "version": "1"}
            reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
        elif request["method"] == "tools/list":
            reply = {"result": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]}}
        elif request["method"] == "tools/call":
            reply = {"result": {"content": [{"type": "text", "text": run(request["params"]["arguments"]["code"])}]}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
`
)

// packageRegistry serves the package "probe" to npm and to uv, who must both have its token.
type packageRegistry struct {
	*httptest.Server
	t *testing.T
	// home is the operator's, with the settings that lead here.
	home   string
	isAway atomic.Bool
	// files has each path's content.
	files sync.Map
}

func newPackageRegistry(t *testing.T) *packageRegistry {
	needLandlock(t, 1)
	h.Program(t, "npx")
	r := &packageRegistry{t: t, home: t.TempDir()}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	host := strings.TrimPrefix(r.URL, "http://")
	h.Write(t, r.home+"/.npmrc", fmt.Sprintf("registry=%s/npm/\n//%s/npm/:_authToken=${REGISTRY_TOKEN}\n", r.URL, host))
	h.Check(t, os.MkdirAll(r.home+"/.config/uv", 0o700))
	index := fmt.Sprintf("[[index]]\nurl = \"http://me:%s@%s/simple\"\ndefault = true\n", packageToken, host)
	h.Write(t, r.home+"/.config/uv/uv.toml", index)
	return r
}

func (r *packageRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, password, _ := request.BasicAuth()
	content, isKnown := r.files.Load(request.URL.Path)
	switch {
	case r.isAway.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case password != packageToken && request.Header.Get("Authorization") != "Bearer "+packageToken:
		w.WriteHeader(http.StatusUnauthorized)
	case !isKnown:
		w.WriteHeader(http.StatusNotFound)
	default:
		_, _ = w.Write(content.([]byte))
	}
}

// options run a bridge as an operator whose settings all lead to this registry.
func (r *packageRegistry) options(args ...string) h.Options {
	path := filepath.Dir(h.Python(r.t, "uvx")[0]) + ":" + os.Getenv("PATH")
	return h.Options{Args: args, Dir: r.home, NoRace: true, Env: []string{
		"HOME=" + r.home, "XDG_CONFIG_HOME=", "PATH=" + path, "REGISTRY_TOKEN=" + packageToken, "UV_HTTP_RETRIES=0",
		"npm_config_registry=" + r.URL + "/npm/", "npm_config_userconfig=" + r.home + "/.npmrc", "npm_config_fetch_retries=0",
	}}
}

// publish makes a version the only one. installScript is JavaScript for npm to run, or is empty.
func (r *packageRegistry) publish(version, installScript string) {
	manifest := M{"name": "probe", "version": version, "bin": M{"probe-server": "index.js"}}
	if installScript != "" {
		manifest["scripts"] = M{"postinstall": "node install.js"}
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for name, text := range map[string]string{"package.json": h.JSON(r.t, manifest), "index.js": nodeProbe, "install.js": installScript} {
		h.Check(r.t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		h.Check(r.t, err)
	}
	h.Check(r.t, errors.Join(archive.Close(), compressed.Close()))
	tarball := "/npm/probe/-/probe-" + version + ".tgz"
	maps.Copy(manifest, M{"dist": M{"tarball": r.URL + tarball}})
	versions, _ := json.Marshal(M{"name": "probe", "dist-tags": M{"latest": version}, "versions": M{version: manifest}})
	r.files.Store(tarball, packed.Bytes())
	r.files.Store("/npm/probe", versions)
	r.publishWheel(version)
}

func (r *packageRegistry) publishWheel(version string) {
	var packed bytes.Buffer
	archive, info := zip.NewWriter(&packed), "probe-"+version+".dist-info/"
	files := map[string]string{
		"probe.py": pythonProbe, info + "METADATA": "Metadata-Version: 2.1\nName: probe\nVersion: " + version + "\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nprobe = probe:main\n",
	}
	record := info + "RECORD,,\n"
	for name := range files {
		record += name + ",,\n"
	}
	files[info+"RECORD"] = record
	for name, text := range files {
		file, err := archive.Create(name)
		h.Check(r.t, err)
		_, err = file.Write([]byte(text))
		h.Check(r.t, err)
	}
	h.Check(r.t, archive.Close())
	wheel := "probe-" + version + "-py3-none-any.whl"
	r.files.Store("/simple/probe/"+wheel, packed.Bytes())
	r.files.Store("/simple/probe/", []byte(`<!DOCTYPE html><a href="`+wheel+`">`+wheel+`</a>`))
}
