-- Webhook messages that have not been accepted yet. Addresses and secrets stay in the user's settings.
CREATE TABLE outbox (
    id TEXT NOT NULL,
    hook TEXT NOT NULL,
    -- No reference: a message outlives its run.
    run TEXT NOT NULL,
    body TEXT NOT NULL,
    failures INTEGER NOT NULL,
    due_ms INTEGER NOT NULL,
    PRIMARY KEY (id, hook)
) STRICT;
