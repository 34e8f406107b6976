CREATE TABLE facts (
    -- Empty for a global fact.
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    -- yu.v1.FactSource, and the run in which the model set it. A fact outlasts that run.
    source INTEGER NOT NULL,
    run TEXT NOT NULL,
    set_ms INTEGER NOT NULL,
    expires_ms INTEGER,
    PRIMARY KEY (project, key)
) STRICT;

CREATE TABLE working_states (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    -- yu.v1.WorkingState.
    state BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- What each session's web searches have found, which it may fetch without asking.
CREATE TABLE found_addresses (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    address TEXT NOT NULL,
    PRIMARY KEY (session, address)
) STRICT, WITHOUT ROWID;
