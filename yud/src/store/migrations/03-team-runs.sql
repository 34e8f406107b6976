-- A part is one member's share of a team run: its steps, its steering, its worktree and its changes.
-- It is listed nowhere, and its events and its bill are the team run's.
ALTER TABLE runs ADD COLUMN part_of TEXT REFERENCES runs (id) ON DELETE CASCADE;
CREATE INDEX runs_by_whole ON runs (part_of) WHERE part_of IS NOT NULL;

-- Where each team run stands, as JSON.
CREATE TABLE team_runs (
    run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    record TEXT NOT NULL
) STRICT;
