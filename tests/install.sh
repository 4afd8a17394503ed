#!/usr/bin/env bash
# Installs the committed tree both ways that users do, and runs each copy away from the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Shared, so that the dependencies are not compiled again.
export CARGO_TARGET_DIR=$checkout/target

cargo package --manifest-path "$checkout/Cargo.toml" --locked --no-verify --allow-dirty --target-dir "$scratch"
cd "$scratch"
tar -xzf package/layerguard-*.crate
cargo install --locked --root from-package --path layerguard-*/
cargo install --locked --root from-git --git "file://$checkout"

from-package/bin/layerguard simulate build --layers 60 --recoat-only
for program in from-{package,git}/bin/layerguard; do
    "$program" demo | tail -n 1
    status=0
    "$program" replay build | tail -n 1 || status=$?
    [ "$status" -eq 3 ] || { echo "$program did not stop the failing build" >&2; exit 1; }
done
