-- The pictures that came with each task.
CREATE TABLE pictures (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    bytes BLOB NOT NULL
) STRICT;
CREATE INDEX pictures_by_run ON pictures (run);
