#!/usr/bin/env bash
# Builds the Collector of manifest.yaml and starts it with the given arguments,
# or else with config/single.yaml.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
(cd "$here" && go run go.opentelemetry.io/collector/cmd/builder@v0.166.0 --config manifest.yaml)
[ $# -gt 0 ] || set -- --config "$here/config/single.yaml"
exec "$here/_build/otelcol-genai" "$@"
