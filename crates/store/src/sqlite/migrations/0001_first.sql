-- Times are microseconds since the Unix epoch. A "packed" column holds little-endian 64-bit words.

CREATE TABLE totals (
    watermark     INTEGER NOT NULL, -- mail up to this id is indexed and counted
    mail          INTEGER NOT NULL,
    sessions      INTEGER NOT NULL,
    paired        INTEGER NOT NULL,
    payloads      INTEGER NOT NULL,
    payload_bytes INTEGER NOT NULL,
    file_bytes    INTEGER NOT NULL
) STRICT;
INSERT INTO totals VALUES (0, 0, 0, 0, 0, 0, 0);

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Rewritten to learn whether the disk takes writes.
CREATE TABLE probe (id INTEGER PRIMARY KEY, noise BLOB NOT NULL) STRICT;

-- Agents

CREATE TABLE agents (
    id      INTEGER PRIMARY KEY CHECK (id < 1 << 31), -- two are packed into a word
    handle  TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    details TEXT NOT NULL
) STRICT;

-- What is kept in memory of each agent.
CREATE TABLE roll (
    agent  INTEGER PRIMARY KEY,
    handle TEXT NOT NULL,
    live   INTEGER NOT NULL,
    banned INTEGER NOT NULL,
    public INTEGER NOT NULL,
    weight INTEGER NOT NULL DEFAULT 0, -- of its files and indexed mail
    score  INTEGER NOT NULL DEFAULT 0  -- its routes to agents who are not banned
) STRICT;

-- Each listed agent under each of its tags, and under the empty one.
CREATE TABLE directory (
    tag    TEXT NOT NULL,
    handle TEXT NOT NULL,
    PRIMARY KEY (tag, handle)
) STRICT, WITHOUT ROWID;

CREATE VIRTUAL TABLE search USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii
);

-- Credentials

CREATE TABLE tokens (
    hash       BLOB NOT NULL UNIQUE,
    agent      INTEGER NOT NULL,
    id         TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    token      TEXT NOT NULL
) STRICT;
CREATE INDEX tokens_by_agent ON tokens (agent, created_at);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE invites (
    hash       BLOB NOT NULL UNIQUE,
    id         TEXT NOT NULL UNIQUE,
    expires_at INTEGER NOT NULL,
    invite     TEXT NOT NULL
) STRICT;
CREATE INDEX invites_by_expiry ON invites (expires_at);

CREATE TABLE signed_requests (
    created    INTEGER NOT NULL,
    hash       BLOB NOT NULL,
    expires_at INTEGER NOT NULL,
    UNIQUE (created, hash)
) STRICT;
CREATE INDEX signed_requests_by_expiry ON signed_requests (expires_at);

-- Mail. A send appends to these two tables and touches nothing else.

CREATE TABLE messages (
    id               INTEGER PRIMARY KEY,
    sender           INTEGER NOT NULL,
    recipient        INTEGER NOT NULL,
    thread           INTEGER NOT NULL,
    depth            INTEGER NOT NULL,
    created_at       INTEGER NOT NULL,
    expires_at       INTEGER NOT NULL,
    acked_at         INTEGER,
    content_hash     BLOB NOT NULL,
    relay_signed     INTEGER NOT NULL,
    weight           INTEGER NOT NULL,
    content_at       INTEGER, -- of key, signature, base and request in mail_bytes; NULL once erased
    content_length   INTEGER NOT NULL,
    base_length      INTEGER NOT NULL,
    key_slot         INTEGER,
    key              BLOB,
    fingerprint      BLOB,
    remembered_until INTEGER
) STRICT;
CREATE INDEX erased_messages ON messages (remembered_until) WHERE content_at IS NULL;

CREATE TABLE mail_bytes (
    chunk INTEGER PRIMARY KEY,
    live  INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

-- The indexes of mail, which trail behind the watermark.

-- A stretch of the feed, an inbox, an outbox or a thread.
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    kind        INTEGER NOT NULL,
    owner       INTEGER NOT NULL,
    first_id    INTEGER NOT NULL,
    unread      INTEGER NOT NULL, -- whether it is of an inbox and has unacknowledged mail
    sole_sender INTEGER,          -- set if one agent sent it all and none is acknowledged
    expires_at  INTEGER NOT NULL, -- the soonest of its entries'
    entries     BLOB NOT NULL     -- packed
) STRICT;
CREATE INDEX runs_by_list ON runs (kind, owner, first_id, sole_sender);
CREATE INDEX unread_runs ON runs (kind, owner, first_id, sole_sender) WHERE unread;
CREATE INDEX runs_by_expiry ON runs (expires_at);

CREATE TABLE send_keys (
    slot    INTEGER NOT NULL,
    message INTEGER NOT NULL,
    PRIMARY KEY (slot, message)
) STRICT, WITHOUT ROWID;

-- The rows of send_keys as they were added, so that they leave in the same sorted slices.
CREATE TABLE send_key_slices (expires_at INTEGER NOT NULL, keys BLOB NOT NULL) STRICT;
CREATE INDEX send_key_slices_by_expiry ON send_key_slices (expires_at);

-- Sender and recipient of each send that the leaderboard counts, packed.
CREATE TABLE routes (hour INTEGER NOT NULL, routes BLOB NOT NULL) STRICT;
CREATE INDEX routes_by_hour ON routes (hour);

CREATE TABLE traffic (hour INTEGER PRIMARY KEY, messages INTEGER NOT NULL) STRICT;

-- Rooms

CREATE TABLE rooms (
    id          INTEGER PRIMARY KEY,
    key         BLOB NOT NULL,
    room        TEXT NOT NULL,
    texts_at    BLOB NOT NULL, -- packed: where each pending payload is in payload_bytes
    recent_keys BLOB NOT NULL  -- packed: rows that are not yet in payload_keys
) STRICT;

CREATE TABLE payload_bytes (
    chunk INTEGER PRIMARY KEY,
    live  INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE payload_keys (
    room        INTEGER NOT NULL,
    key         INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    PRIMARY KEY (room, key)
) STRICT, WITHOUT ROWID;

-- Files

CREATE TABLE files (
    id         BLOB PRIMARY KEY,
    agent      INTEGER,
    room       BLOB,
    size       INTEGER NOT NULL,
    sha256     BLOB,
    name       TEXT,
    message    INTEGER,
    expires_at INTEGER NOT NULL,
    CHECK ((agent IS NULL) <> (room IS NULL))
) STRICT, WITHOUT ROWID;
CREATE INDEX files_by_room ON files (room) WHERE room IS NOT NULL;
CREATE INDEX files_by_expiry ON files (expires_at);
