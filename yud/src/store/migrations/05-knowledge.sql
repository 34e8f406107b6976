-- The workspaces that have a knowledge base. Each has its passages in an FTS5 table of its own, `passages_<id>`,
-- so that neither the time nor the ranking of a search depends on other projects.
CREATE TABLE knowledge_bases (
    id INTEGER PRIMARY KEY,
    root BLOB NOT NULL UNIQUE,
    -- That of the tree which it mirrors exactly; null while it mirrors none.
    fingerprint INTEGER
) STRICT;

CREATE TABLE knowledge_files (
    id INTEGER PRIMARY KEY,
    base INTEGER NOT NULL REFERENCES knowledge_bases ON DELETE CASCADE,
    path BLOB NOT NULL,
    blob BLOB NOT NULL,
    passages INTEGER NOT NULL,
    -- Why it was left out, if it was.
    skipped TEXT,
    UNIQUE (base, path)
) STRICT;
