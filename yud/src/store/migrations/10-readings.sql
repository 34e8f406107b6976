-- A project's latest sessions, from which its pools learn. A variant is a directory, a model and an effort.
CREATE TABLE pool_tasks (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    variant TEXT NOT NULL,
    -- When the task before it last asked the model, and when it started itself.
    since_ms INTEGER NOT NULL,
    joined_ms INTEGER NOT NULL,
    -- The file that it seemed to be about.
    focus TEXT
) STRICT;
CREATE INDEX pool_tasks_by_variant ON pool_tasks (workspace, variant);

-- The lines that each of them has read.
CREATE TABLE readings (
    task INTEGER NOT NULL REFERENCES pool_tasks ON DELETE CASCADE,
    name TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    step INTEGER NOT NULL
) STRICT;
CREATE INDEX readings_by_task ON readings (task);

-- The results of `read` that the next session starts with, as a JSON array.
CREATE TABLE pooled_files (
    workspace TEXT NOT NULL,
    variant TEXT NOT NULL,
    -- Empty for the part that all tasks get.
    focus TEXT NOT NULL,
    excerpts TEXT NOT NULL,
    PRIMARY KEY (workspace, variant, focus)
) STRICT;
