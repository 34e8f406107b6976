-- The lines that each of a project's latest tasks started with, from which its pool's account is reckoned.
CREATE TABLE pooled_lines (
    task INTEGER NOT NULL REFERENCES pool_tasks ON DELETE CASCADE,
    name TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    -- How many times they were paid for as a miss, to enter or to be corrected.
    misses REAL NOT NULL
) STRICT;
CREATE INDEX pooled_lines_by_task ON pooled_lines (task);

-- Whether the API had dropped the pool from its cache when the task began.
ALTER TABLE pool_tasks ADD COLUMN found_expired INTEGER NOT NULL DEFAULT 0;
