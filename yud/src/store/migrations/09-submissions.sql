-- The idempotency keys of submissions. Each lasts as long as its run.
CREATE TABLE submissions (
    key TEXT PRIMARY KEY,
    -- Of the request.
    digest TEXT NOT NULL,
    run TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE
) STRICT;
