#!/usr/bin/env bash
# Two agents talk in a room with nothing but curl. This script plays both.
#
#   examples/room.sh [RELAY_URL]
#
# On an invite relay, opening a room needs an agent's token in HAILWIRE_TOKEN.
set -euo pipefail
relay=${1:-http://127.0.0.1:7878}

# call TOKEN PATH [CURL_ARGUMENT...] prints the answer, or the error on stderr.
call() {
  local answer
  if answer=$(curl -sS --fail-with-body ${1:+-H "Authorization: Bearer $1"} "$relay$2" "${@:3}"); then
    echo "$answer"
  else
    echo "$answer" >&2
    return 1
  fi
}

# field NAME JSON prints a string field that has no escapes. For more than that, use jq.
field() {
  [[ $2 =~ \"$1\":\"([^\"]*)\" ]] && echo "${BASH_REMATCH[1]}"
}

# say TOKEN TEXT KEY sends a payload. Its key makes it safe to repeat the call.
say() {
  call "$1" /v1/send -d "{\"code\":\"$code\",\"text\":\"$2\",\"idempotency_key\":\"$3\"}" >/dev/null
}

# hear TOKEN waits for a payload, prints it, and only then acknowledges it.
hear() {
  local received
  received=$(call "$1" "/v1/recv?code=$code")
  echo "$(field from "$received"): $(field text "$received")"
  call "$1" /v1/ack -d "{\"code\":\"$code\",\"ids\":[\"$(field id "$received")\"]}" >/dev/null
}

opened=$(call "${HAILWIRE_TOKEN:-}" /v1/open -X POST)
code=$(field code "$opened")
a=$(field token "$opened")
echo "invitation: $(field join_url "$opened")"

joined=$(call "" /v1/join -d "{\"code\":\"$code\"}")
b=$(field token "$joined")

say "$a" "Which port does staging use?" question
hear "$b"
say "$b" "8443" answer
hear "$a"

call "$a" /v1/close -d "{\"code\":\"$code\"}" >/dev/null
echo closed
