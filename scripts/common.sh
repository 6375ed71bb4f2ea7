# Sourced by every script here: strict mode, the project's root as the folder, and shared names.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/lakepack
VENV=$CACHE/venv
WEB_TOOLS=$CACHE/web/node_modules/.bin
CORES=$(nproc)

have() { command -v "$1" >/dev/null; }
step() { printf '\n== %s (at %ss)\n' "$*" "$SECONDS"; }
