#!/usr/bin/env bash
# Fuzzes each target for SECONDS, from the seeds and whatever earlier runs found. Needs cargo-fuzz.
#
#   fuzz/run.sh [SECONDS]
set -euo pipefail
cd "$(dirname "$0")"
# The code under test is safe Rust, so no sanitizer is needed, and stable Rust will do. A debug
# build checks for overflow, and is ready much sooner.
flags=(--fuzz-dir . --sanitizer none --dev)
cargo fuzz build "${flags[@]}"
for seeds in seeds/*; do
  target=${seeds#seeds/}
  mkdir -p "corpus/$target"
  echo "== $target"
  cargo fuzz run "${flags[@]}" "$target" "corpus/$target" "$seeds" -- \
    -max_total_time="${1:-5}" -seed=1 -timeout=20 -verbosity=0 -print_final_stats=1
done
