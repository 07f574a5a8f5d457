#!/bin/sh
# Copies the licences of Go and of the linked modules into the folder $1. It is licenses.py for an image without Python.
set -eu
out=$1

# copy FOLDER NAME
copy() {
	find "$1/" -maxdepth 1 -type f ! -name '*.go' -regextype posix-extended \
		-iregex '.*/([^/]*[-_.])?(licen[cs]es?|copying|notice|patents)([-_.][^/]*)?' \
		-exec install -D -m 644 -t "$out/$2" {} +
}

copy "$(go env GOROOT)" std
test -f "$out/std/LICENSE" || { echo "Go has no LICENSE to ship: build with its official distribution" >&2; exit 1; }

packages=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}} {{$.Dir}}{{end}}{{end}}' ./cmd/bridge)
echo "$packages" | while read -r module root folder; do
	# A package may carry a licence of its own, below the module's.
	while [ "${#folder}" -ge "${#root}" ]; do
		copy "$folder" "$module${folder#"$root"}"
		folder=${folder%/*}
	done
	test -d "$out/$module" || { echo "$module is linked in, but has no licence file: find its terms or drop it" >&2; exit 1; }
done
