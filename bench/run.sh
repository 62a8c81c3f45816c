#!/usr/bin/env bash
# Builds the relay and the load program, and prints the figures of docs/performance.md.
# Arguments go to the load program: `bench/run.sh rates wake` runs only those scenarios.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked --package hailwire --package hailwire-bench
bench/peers.sh target/peers
python3 -m venv target/bench-venv
target/bench-venv/bin/pip install --quiet ./python
ulimit -n "$(ulimit -Hn)"
# Each server is pinned to core 0, so the load gets core 1.
exec taskset -c 1 target/release/hailwire-bench --peers target/peers --python target/bench-venv/bin/python "$@"
