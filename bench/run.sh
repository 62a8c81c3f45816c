#!/usr/bin/env bash
# Builds the relay and the load program, measures everything, and rewrites the results in
# docs/performance.md. With arguments it only prints: `bench/run.sh rates wake` runs those scenarios.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked --package hailwire --package hailwire-bench
bench/peers.sh target/peers
python3 -m venv target/bench-venv
target/bench-venv/bin/pip install --quiet --disable-pip-version-check ./python
ulimit -n "$(ulimit -Hn)"
# What the builds wrote would otherwise reach the disk during the first scenario.
sync

measure() {
  # Each server is pinned to core 0, so the load gets core 1.
  taskset -c 1 target/release/hailwire-bench --peers target/peers --python target/bench-venv/bin/python "$@"
}

if (($#)); then
  measure "$@"
else
  measure | tee target/results.md
  sed -i '/^## Results$/q' docs/performance.md
  cat target/results.md >>docs/performance.md
fi
