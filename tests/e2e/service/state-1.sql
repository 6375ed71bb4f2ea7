-- The state database at schema version 1, with one table that has a policy and a past.
CREATE TABLE datasets ( id INTEGER PRIMARY KEY, location TEXT NOT NULL, is_declared INTEGER NOT
  NULL, alias TEXT, encoding INTEGER NOT NULL, stamp TEXT NOT NULL, refreshed_ms INTEGER NOT NULL,
  expire_after_ms INTEGER NOT NULL, generation INTEGER NOT NULL, is_stale INTEGER NOT NULL,
  outline_hash INTEGER NOT NULL, outline BLOB NOT NULL, UNIQUE (location, is_declared));
CREATE TABLE dataset_pages ( dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE, hash
  INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (dataset, hash));
CREATE TABLE jobs ( id INTEGER PRIMARY KEY AUTOINCREMENT, catalog TEXT, table_name TEXT NOT NULL,
  operation TEXT NOT NULL, arguments TEXT NOT NULL, is_scheduled INTEGER NOT NULL, is_confined
  INTEGER NOT NULL, state TEXT NOT NULL, owner INTEGER, attempts INTEGER NOT NULL DEFAULT 0,
  is_cancel_requested INTEGER NOT NULL DEFAULT 0, created_ms INTEGER NOT NULL, started_ms INTEGER,
  finished_ms INTEGER, phase TEXT, bytes_done INTEGER, bytes_total INTEGER, error_code TEXT,
  error_message TEXT, summary TEXT, result TEXT);
CREATE INDEX jobs_by_state ON jobs (state, table_name);
CREATE INDEX jobs_in_line ON jobs (is_scheduled) WHERE state = 'queued';
CREATE INDEX jobs_by_table ON jobs (table_name);
CREATE TABLE job_totals ( operation TEXT NOT NULL, state TEXT NOT NULL, jobs INTEGER NOT NULL,
  milliseconds INTEGER NOT NULL, PRIMARY KEY (operation, state)) WITHOUT ROWID;
CREATE TABLE watched_tables ( name TEXT PRIMARY KEY, catalog TEXT NOT NULL, missing_since_ms
  INTEGER, head INTEGER, measured_ms INTEGER, format TEXT, location TEXT, files INTEGER, bytes
  INTEGER, row_count INTEGER, average_file_size INTEGER, health INTEGER, reclaimable_bytes INTEGER,
  files_saved INTEGER NOT NULL DEFAULT 0, bytes_saved INTEGER NOT NULL DEFAULT 0, bytes_reclaimed
  INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE chores ( table_name TEXT NOT NULL REFERENCES watched_tables ON DELETE CASCADE, chore
  TEXT NOT NULL, last_turn_ms INTEGER NOT NULL, settled INTEGER NOT NULL, failures INTEGER NOT NULL,
  retry_ms INTEGER NOT NULL, error TEXT, PRIMARY KEY (table_name, chore)) WITHOUT ROWID;
CREATE TABLE measurements ( table_name TEXT NOT NULL REFERENCES watched_tables ON DELETE CASCADE,
  time_ms INTEGER NOT NULL, files INTEGER, bytes INTEGER, average_file_size INTEGER, health INTEGER,
  operation TEXT, changed INTEGER NOT NULL);
CREATE INDEX measurements_by_table ON measurements (table_name);
CREATE TABLE policies ( catalog TEXT NOT NULL, scope TEXT NOT NULL, policy TEXT NOT NULL,
  is_confined INTEGER NOT NULL, PRIMARY KEY (catalog, scope)) WITHOUT ROWID;
CREATE TABLE tokens ( name TEXT PRIMARY KEY, sha256 BLOB NOT NULL, is_read_only INTEGER NOT NULL,
  created_ms INTEGER NOT NULL);
CREATE TABLE workplaces (dataset TEXT PRIMARY KEY, workplace TEXT NOT NULL);

INSERT INTO policies VALUES ('prod', 'prod', '{"enabled":true}', 1);
INSERT INTO watched_tables (name, catalog, files_saved) VALUES ('prod.db.t', 'prod', 100);
INSERT INTO chores VALUES ('prod.db.t', 'vacuum', 1, 0, 5, (strftime('%s') + 3600) * 1000, 'no access');
INSERT INTO measurements VALUES ('prod.db.t', 1, 40, 400, 10, 20, NULL, 0),
  ('prod.db.t', 2, 30, 300, 10, 30, 'optimize', 1);
PRAGMA user_version = 1;
