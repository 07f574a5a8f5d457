#!/bin/sh
# Installs the bridges that the benchmark compares with, at their locked versions, into .tools/peers.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
peers=$here/../../.tools/peers

mkdir -p "$peers"
cd "$peers"
rm -f .installed
cp "$here/package.json" "$here/package-lock.json" "$here/.npmrc" .
npm ci --no-audit --no-fund --loglevel=error
"${PYTHON:-python3}" -m venv --clear venv
venv/bin/pip install --quiet --disable-pip-version-check --requirement "$here/requirements.txt"
touch .installed
