-- A shipment's runs are those of its session.
CREATE TABLE shipments (
    number INTEGER PRIMARY KEY,
    session TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    is_final INTEGER NOT NULL,
    -- The folder that no other shipment may use meanwhile.
    checkout TEXT UNIQUE,
    -- yu.v1.Shipment.
    body BLOB NOT NULL,
    -- yu.v1.RunResult, as the gate left it.
    verdict BLOB NOT NULL,
    -- What only the daemon needs, as JSON.
    progress TEXT NOT NULL
) STRICT;
CREATE INDEX shipments_under_way ON shipments (number) WHERE NOT is_final;

-- What a direct shipment has yet to commit. A null content deletes the file.
CREATE TABLE shipped_files (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path TEXT NOT NULL,
    content BLOB,
    PRIMARY KEY (session, path)
) STRICT;
