#!/bin/sh
# Refreshes third_party/ from npm. Change a version here and run it; it needs npm and GNU gzip.
set -eu
swagger_ui=swagger-ui-dist@5.36.0
redoc=redoc@2.5.4

out=$(cd "$(dirname "$0")" && pwd)/third_party
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

unpack() {
	mkdir "$2"
	tar -xzf "$(npm pack --silent "$1")" -C "$2" --strip-components 1
}
unpack "$swagger_ui" swagger
unpack "$redoc" redoc

# ReDoc has no option for the logo that its menu loads from a CDN. It gets an empty picture.
logo='https://cdn\.redoc\.ly/redoc/logo-mini\.svg'
grep -q "$logo" redoc/bundles/redoc.standalone.js
sed "s|$logo|data:image/svg+xml,%3Csvg xmlns=%22http://www.w3.org/2000/svg%22 height=%220%22/%3E|" \
	redoc/bundles/redoc.standalone.js >redoc.standalone.js

mkdir -p "$out"
for file in swagger/swagger-ui-bundle.js swagger/swagger-ui.css redoc.standalone.js; do
	gzip -9n <"$file" >"$out/$(basename "$file").gz"
done
cp swagger/LICENSE "$out/swagger-ui.LICENSE.txt"
cp swagger/NOTICE "$out/swagger-ui.NOTICE.txt"
cp redoc/LICENSE "$out/redoc.LICENSE.txt"
cp swagger/swagger-ui-bundle.js.LICENSE.txt redoc/bundles/redoc.standalone.js.LICENSE.txt "$out"
printf '%s\n' "$swagger_ui" "$redoc, with its menu logo replaced by an empty picture" >"$out/VERSIONS.txt"
