-- The prefixes that sessions start from, exactly as they were first sent.
CREATE TABLE pools (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    -- The last request that started with it: when, and with which model and effort.
    used_ms INTEGER NOT NULL DEFAULT 0,
    model TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT '',
    hit INTEGER NOT NULL DEFAULT 0,
    miss INTEGER NOT NULL DEFAULT 0,
    -- JSON arrays.
    tools TEXT NOT NULL,
    messages TEXT NOT NULL
) STRICT;
CREATE INDEX pools_by_workspace ON pools (workspace);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    -- For a sub-agent's, the run that started it.
    run TEXT REFERENCES runs (id) ON DELETE CASCADE,
    -- The start of its first task; empty until it has one.
    title TEXT NOT NULL DEFAULT '',
    -- Null until its first run begins.
    pool TEXT REFERENCES pools,
    -- Counts compactions. Only the messages of the present epoch are sent.
    epoch INTEGER NOT NULL DEFAULT 0,
    -- A digest of the project instructions that it was last given.
    instructions TEXT NOT NULL DEFAULT '',
    -- What its agent has seen of each file, as JSON.
    seen TEXT NOT NULL DEFAULT '{}',
    -- The last request: when, with which model and effort, and its size; 0 before the first of an epoch.
    used_ms INTEGER NOT NULL,
    model TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT '',
    tokens INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_by_use ON sessions (used_ms);
CREATE INDEX sessions_by_workspace ON sessions (workspace, used_ms);
CREATE INDEX sessions_by_run ON sessions (run) WHERE run IS NOT NULL;
CREATE INDEX sessions_by_pool ON sessions (pool);

-- Each message exactly as it goes on the wire.
CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    epoch INTEGER NOT NULL,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_session ON messages (session, epoch);

-- What the user and the model said, apart from the messages so that a search reads only this.
CREATE TABLE remarks (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    run TEXT NOT NULL,
    role TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX remarks_by_session ON remarks (session);

-- The commands whose last run in a session failed, which a compaction keeps word for word.
CREATE TABLE failures (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    command TEXT NOT NULL,
    output TEXT NOT NULL,
    UNIQUE (session, command)
) STRICT;

-- Words for a run that its model has not been given yet.
CREATE TABLE steering (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX steering_by_run ON steering (run);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    -- yu.v1.RunKind, RunState, Outcome and StopReason.
    kind INTEGER NOT NULL,
    state INTEGER NOT NULL,
    outcome INTEGER NOT NULL DEFAULT 0,
    reason INTEGER NOT NULL DEFAULT 0,
    -- Its task's place in the conversation, from 1; 0 until it has one.
    begun INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL,
    started_ms INTEGER NOT NULL,
    hit INTEGER NOT NULL DEFAULT 0,
    miss INTEGER NOT NULL DEFAULT 0,
    output INTEGER NOT NULL DEFAULT 0,
    usd REAL NOT NULL DEFAULT 0,
    -- For an undo or an apply, the task whose changes it moves.
    target TEXT REFERENCES runs (id) ON DELETE CASCADE,
    -- Where a task works, if not in its session's workspace.
    worktree TEXT REFERENCES worktrees,
    -- Whether its changes have been forgotten.
    pruned INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_target ON runs (target) WHERE target IS NOT NULL;
CREATE INDEX runs_by_worktree ON runs (worktree) WHERE worktree IS NOT NULL;
CREATE INDEX runs_by_state ON runs (state);
CREATE INDEX runs_by_session ON runs (session);

-- What a run needs in order to be resumed: yu.v1.Caller without secrets, yu.v1.RunOptions, and its check.
CREATE TABLE orders (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    caller BLOB NOT NULL,
    options BLOB NOT NULL,
    recipe TEXT NOT NULL,
    may_use_login INTEGER NOT NULL
) STRICT;

-- The writing calls that are under way. An empty path is a command, which may write anywhere.
CREATE TABLE turns (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path BLOB NOT NULL,
    root BLOB NOT NULL,
    origin TEXT NOT NULL,
    began_ms INTEGER NOT NULL,
    -- The id of the bytes that are being put at the path.
    aim BLOB,
    PRIMARY KEY (run, path)
) STRICT, WITHOUT ROWID;

-- What sub-agents have answered while their siblings still work, by the arguments of the call.
CREATE TABLE child_answers (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    arguments TEXT NOT NULL,
    answer TEXT NOT NULL
) STRICT;

-- The agent type that the model chose for an unclear task, by the task's SHA-256.
CREATE TABLE routes (
    task BLOB PRIMARY KEY,
    agent TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    -- yu.v1.Event.
    body BLOB NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT;

-- One row for each attempt that reported usage. The bill has no foreign key, so that it outlasts its runs.
CREATE TABLE bill (
    time_ms INTEGER NOT NULL,
    run TEXT NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    agent TEXT NOT NULL,
    hit INTEGER NOT NULL,
    miss INTEGER NOT NULL,
    output INTEGER NOT NULL,
    usd REAL NOT NULL,
    saved_usd REAL NOT NULL
) STRICT;

-- Its sums. A day is a date like 2027-01-31, in the time zone of the run's client.
CREATE TABLE bill_days (
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    agent TEXT NOT NULL,
    requests INTEGER NOT NULL,
    hit INTEGER NOT NULL,
    miss INTEGER NOT NULL,
    output INTEGER NOT NULL,
    usd REAL NOT NULL,
    saved_usd REAL NOT NULL,
    PRIMARY KEY (day, project, model, agent)
) STRICT, WITHOUT ROWID;

-- The estimated cost of attempts that ended without reporting usage.
CREATE TABLE unreported (
    day TEXT NOT NULL,
    run TEXT NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (day, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX unreported_by_run ON unreported (run);

-- File contents by git's object id.
CREATE TABLE blobs (
    id BLOB PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

CREATE TABLE trees (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL UNIQUE,
    used_ms INTEGER NOT NULL
) STRICT;

-- A workspace's files as the daemon last saw them.
CREATE TABLE tree_files (
    tree INTEGER NOT NULL REFERENCES trees ON DELETE CASCADE,
    path BLOB NOT NULL,
    stamp INTEGER,
    blob BLOB NOT NULL,
    mode INTEGER NOT NULL,
    PRIMARY KEY (tree, path)
) STRICT, WITHOUT ROWID;

-- What each run did to files, in order. A null blob is a file that does not exist.
CREATE TABLE changes (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    origin TEXT NOT NULL,
    path BLOB NOT NULL,
    before_blob BLOB,
    before_mode INTEGER,
    after_blob BLOB,
    after_mode INTEGER
) STRICT;
CREATE INDEX changes_by_run ON changes (run);

-- The same for folders. A null mode is a folder that does not exist.
CREATE TABLE folder_changes (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    path BLOB NOT NULL,
    before_mode INTEGER,
    after_mode INTEGER
) STRICT;
CREATE INDEX folder_changes_by_run ON folder_changes (run);

-- Copies of a workspace, each named after the run that it was made for.
CREATE TABLE worktrees (
    id TEXT PRIMARY KEY,
    root BLOB NOT NULL,
    -- The workspace that was copied.
    origin BLOB NOT NULL,
    -- The commit that was checked out there.
    base TEXT,
    -- The ignored paths that it borrows from there, each ended by a zero byte.
    lent BLOB NOT NULL,
    made_ms INTEGER NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0
) STRICT;

-- One row: when old records were last removed.
CREATE TABLE pruning (done_ms INTEGER NOT NULL) STRICT;
INSERT INTO pruning VALUES (unixepoch() * 1000);

CREATE TABLE session_grants (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    permission TEXT NOT NULL,
    PRIMARY KEY (session, permission)
) STRICT, WITHOUT ROWID;

CREATE TABLE prefix_grants (
    project TEXT NOT NULL,
    permission TEXT NOT NULL,
    prefix TEXT NOT NULL,
    PRIMARY KEY (project, permission, prefix)
) STRICT, WITHOUT ROWID;

-- The contents of each project's .yu files that the user has trusted.
CREATE TABLE trust (
    project TEXT PRIMARY KEY,
    digest TEXT NOT NULL
) STRICT, WITHOUT ROWID;
