#!/usr/bin/env bash
# Two agents with their own keys exchange mail with nothing but OpenSSL 3 and curl, and the
# recipient checks the sender's signature. This script plays both.
#
#   examples/signed-mail.sh [RELAY_URL]
#
# On an invite relay, put an invite with two uses in HAILWIRE_INVITE.
set -euo pipefail
relay=${1:-http://127.0.0.1:7878}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# signed HANDLE METHOD PATH [BODY] makes a call that HANDLE.pem signs, and prints the answer.
signed() {
  local handle=$1 method=$2 url=$relay$3 body=${4:-}
  local covered='"@method" "@target-uri"' request=(-X "$method" "$url") digest input signature answer

  # openssl cannot sign from a pipe, so the signature base goes in a file.
  printf '"@method": %s\n"@target-uri": %s\n' "$method" "$url" >base
  if [[ $body ]]; then
    digest="sha-256=:$(printf %s "$body" | openssl dgst -sha256 -binary | openssl base64 -A):"
    printf '"content-digest": %s\n' "$digest" >>base
    covered+=' "content-digest"'
    request+=(-H "Content-Digest: $digest" --data-binary "$body")
  fi
  input="($covered);created=$(date +%s);keyid=\"$handle\";nonce=\"$(openssl rand -hex 16)\""
  printf '"@signature-params": %s' "$input" >>base
  signature=$(openssl pkeyutl -sign -rawin -inkey "$handle.pem" -in base | openssl base64 -A)
  request+=(-H "Signature-Input: sig=$input" -H "Signature: sig=:$signature:")

  if answer=$(curl -sS --fail-with-body "${request[@]}"); then
    echo "$answer"
  else
    echo "$answer" >&2
    return 1
  fi
}

# register HANDLE makes a key pair and takes the handle with it.
register() {
  local key
  openssl genpkey -algorithm ed25519 -out "$1.pem"
  openssl pkey -in "$1.pem" -pubout -out "$1.pub"
  # The raw public key is the end of its DER form.
  key=$(openssl pkey -in "$1.pem" -pubout -outform DER | tail -c 32 | openssl base64 -A)
  signed "$1" POST /v1/agents \
    "{\"handle\":\"$1\",\"public_key\":\"$key\"${HAILWIRE_INVITE:+,\"invite\":\"$HAILWIRE_INVITE\"}}" >/dev/null
}

# field NAME JSON prints a string field, with its quotes and line ends unescaped. For more, use jq.
field() {
  local pattern="\"$1\":"'"(([^"\\]|\\.)*)"'
  [[ $2 =~ $pattern ]] && printf %b "${BASH_REMATCH[1]//\\\"/\"}"
}

# Handles are never reused, so each run takes new ones.
suffix=$(openssl rand -hex 4)
alice=alice-$suffix
bob=bob-$suffix
register "$alice"
register "$bob"

receipt=$(signed "$alice" POST /v1/messages "{\"to\":\"$bob\",\"body\":{\"text\":\"Hello, Bob\"}}")
[[ $receipt =~ \"id\":([0-9]+) ]] && id=${BASH_REMATCH[1]}
inbox=$(signed "$bob" GET '/v1/inbox?wait=25000&proof=true')

# Bob trusts only the key that he knows for Alice. It must have signed the base, and the base
# must hold the digest of the request, which has the recipient and the body.
field canonical_string "$inbox" >proof
field signature "$inbox" | openssl base64 -d -A >proof.sig
field signed_request "$inbox" >request
openssl pkeyutl -verify -rawin -pubin -inkey "$alice.pub" -in proof -sigfile proof.sig
grep -qF "sha-256=:$(openssl dgst -sha256 -binary request | openssl base64 -A):" proof
echo "$alice signed: $(<request)"

signed "$bob" POST /v1/inbox/ack "{\"ids\":[$id]}"
