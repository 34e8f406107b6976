-- The session that a shipment's backend keeps for itself.
CREATE TABLE stays (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    folder TEXT NOT NULL,
    run TEXT NOT NULL,
    answer TEXT,
    -- yu.v1.Usage.
    spent BLOB NOT NULL
) STRICT;
