#!/usr/bin/env bash
# Fetch the viewer's libraries from npm into static/vendor. To move one, change its version here and run this.
set -euo pipefail
leaflet=1.9.4
codemirror=5.65.21
esbuild=0.25.10

vendor=$(cd "$(dirname "$0")" && pwd)/static/vendor
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
npm install --silent --prefix . --ignore-scripts "leaflet@$leaflet" "codemirror@$codemirror" "esbuild@$esbuild"
minified() { cat "${@:2}" | npx --no-install esbuild --minify --log-level=error --loader="$1"; }

from=node_modules/leaflet
grep -v sourceMappingURL $from/dist/leaflet.js > "$vendor/leaflet.min.js"
minified css $from/dist/leaflet.css > "$vendor/leaflet.min.css"
cp $from/LICENSE "$vendor/leaflet.LICENSE.txt"

# CodeMirror 5 is published unminified, with a file for each part.
from=node_modules/codemirror
minified js $from/lib/codemirror.js $from/mode/sparql/sparql.js $from/addon/hint/show-hint.js \
    $from/addon/edit/matchbrackets.js $from/addon/display/placeholder.js > "$vendor/codemirror.min.js"
minified css $from/lib/codemirror.css $from/addon/hint/show-hint.css > "$vendor/codemirror.min.css"
cp $from/LICENSE "$vendor/codemirror.LICENSE.txt"

cat > "$vendor/README.md" <<END
Written by \`refresh-vendor.sh\`. Do not edit.

| npm package | Version | Licence |
| --- | --- | --- |
| leaflet | $leaflet | BSD-2-Clause |
| codemirror | $codemirror | MIT |
END
