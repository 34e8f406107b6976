-- Standing teams. A deleted one keeps this row alone.
CREATE TABLE teams (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- yu.v1.TeamState, in which 5 is deleted.
    state INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    -- Why no mail is delivered until the user's next word; empty if mail flows.
    pause TEXT NOT NULL DEFAULT '',
    -- What its members had spent at the user's last word.
    attended_usd REAL NOT NULL DEFAULT 0,
    -- How many tasks its board has ever had.
    tasks INTEGER NOT NULL DEFAULT 0,
    -- What its runs start with: yu.v1.Caller without secrets, and yu.v1.RunOptions.
    caller BLOB NOT NULL DEFAULT x'',
    options BLOB NOT NULL DEFAULT x'',
    may_use_login INTEGER NOT NULL DEFAULT 0,
    budget_usd REAL NOT NULL DEFAULT 0,
    reply_limit INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX teams_by_name ON teams (name) WHERE state != 5;

CREATE TABLE members (
    -- Without a cascade, so that nothing deletes a living member's conversation.
    session TEXT PRIMARY KEY REFERENCES sessions,
    team TEXT NOT NULL REFERENCES teams,
    name TEXT NOT NULL,
    agent_type TEXT NOT NULL,
    -- yu.v1.TeamMemberState while no run of it is active, and the reason for that.
    state INTEGER NOT NULL,
    cause TEXT NOT NULL DEFAULT '',
    -- The last result of its runs that the user was told of.
    reported_run TEXT NOT NULL DEFAULT '',
    reported_seq INTEGER NOT NULL DEFAULT 0,
    UNIQUE (team, name)
) STRICT;

-- A team's log.
CREATE TABLE mail (
    team TEXT NOT NULL REFERENCES teams,
    seq INTEGER NOT NULL,
    -- yu.v1.Mail.
    body BLOB NOT NULL,
    PRIMARY KEY (team, seq)
) STRICT;

-- One row for each member that a mail is for.
CREATE TABLE mailboxes (
    session TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    -- Its place in a chain of replies among members; 0 once the user has spoken.
    depth INTEGER NOT NULL,
    -- The run that put it in the conversation; null while it is unread.
    run TEXT,
    PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX mailboxes_by_run ON mailboxes (session, run, seq);

CREATE TABLE board (
    team TEXT NOT NULL REFERENCES teams,
    id INTEGER NOT NULL,
    subject TEXT NOT NULL,
    -- yu.v1.BoardStatus, in which 3 is completed.
    status INTEGER NOT NULL,
    owner TEXT NOT NULL,
    creator TEXT NOT NULL,
    description TEXT NOT NULL,
    PRIMARY KEY (team, id)
) STRICT;

CREATE TABLE board_dependencies (
    team TEXT NOT NULL,
    task INTEGER NOT NULL,
    needs INTEGER NOT NULL,
    PRIMARY KEY (team, task, needs),
    FOREIGN KEY (team, task) REFERENCES board ON DELETE CASCADE,
    FOREIGN KEY (team, needs) REFERENCES board ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX board_dependents ON board_dependencies (team, needs);
