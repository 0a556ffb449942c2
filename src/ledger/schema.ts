/**
 * Entry N takes the ledger from format N to N + 1. A released entry never changes.
 *
 * A migration only adds tables, indexes and nullable or defaulted columns, so that workers running an older Intercom
 * keep working. One that can't must also raise `compatibility.oldestWriter`.
 * In each table the columns that can be large come last, so that reading the others never pages through them.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE compatibility (oldestWriter INTEGER NOT NULL);
  INSERT INTO compatibility VALUES (1);

  CREATE TABLE teams (
    id TEXT PRIMARY KEY, root TEXT NOT NULL, coreId TEXT NOT NULL, seat TEXT, agent TEXT, session TEXT,
    UNIQUE (root, coreId)
  );

  CREATE TABLE records (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, slot TEXT NOT NULL, workerId TEXT, title TEXT NOT NULL,
    placement TEXT NOT NULL, stage TEXT NOT NULL, inFlight TEXT, killSent INTEGER NOT NULL, ending TEXT,
    token TEXT NOT NULL UNIQUE, session TEXT, caller TEXT NOT NULL, terminal TEXT, pid INTEGER, process TEXT,
    closeOptions TEXT, startedMs INTEGER NOT NULL, closedMs INTEGER, cwd TEXT NOT NULL, env TEXT NOT NULL,
    argv TEXT NOT NULL
  );
  CREATE UNIQUE INDEX openRecords ON records (teamId, slot) WHERE stage <> 'closed';
  CREATE INDEX recordsByWorker ON records (workerId);

  CREATE TABLE workers (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, name TEXT NOT NULL, nameKey TEXT NOT NULL, agent TEXT NOT NULL,
    role TEXT, model TEXT, cwd TEXT NOT NULL, worktree TEXT, imported INTEGER NOT NULL, forgotten INTEGER NOT NULL,
    createdMs INTEGER NOT NULL,
    conversation TEXT, transcript TEXT, transcriptSeen INTEGER NOT NULL, process TEXT, epoch INTEGER NOT NULL,
    activity TEXT, activityMs INTEGER, closer TEXT, leaseUntilMs INTEGER, task TEXT, earlier TEXT NOT NULL,
    args TEXT NOT NULL, report TEXT
  );
  CREATE INDEX workersByName ON workers (teamId, nameKey);

  CREATE TABLE handoffs (
    id TEXT PRIMARY KEY, workerId TEXT NOT NULL, recordId TEXT, epoch INTEGER, mechanical INTEGER NOT NULL,
    transcriptOffset INTEGER NOT NULL, savedMs INTEGER NOT NULL, git TEXT, summary TEXT NOT NULL
  );
  CREATE INDEX handoffsByWorker ON handoffs (workerId);

  CREATE TABLE messages (
    id INTEGER PRIMARY KEY, teamId TEXT NOT NULL, sender TEXT NOT NULL, recipient TEXT NOT NULL,
    about TEXT, kind TEXT NOT NULL, status TEXT, key TEXT, replyTo INTEGER, state TEXT NOT NULL,
    sentMs INTEGER NOT NULL, deliveredMs INTEGER, claim TEXT, awaited TEXT, text TEXT NOT NULL
  );
  CREATE INDEX queuedMessages ON messages (teamId, recipient) WHERE state = 'queued';
  CREATE UNIQUE INDEX messageKeys ON messages (teamId, sender, recipient, key) WHERE key IS NOT NULL;
  CREATE INDEX awaitedQuestions ON messages (teamId) WHERE awaited IS NOT NULL;
  CREATE INDEX tasks ON messages (recipient) WHERE kind = 'task';
  CREATE INDEX answers ON messages (replyTo) WHERE replyTo IS NOT NULL;
  -- Transcripts hold ids, so none may be used twice. AUTOINCREMENT would add a page to the commit of every message.
  CREATE TRIGGER keepLastMessageId AFTER DELETE ON messages WHEN NOT EXISTS (SELECT 1 FROM messages WHERE id > OLD.id)
  BEGIN
    INSERT INTO messages (id, teamId, sender, recipient, kind, state, sentMs, text)
    VALUES (OLD.id, '', '', '', 'notice', 'withdrawn', 0, '');
  END;

  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, teamId TEXT NOT NULL, atMs INTEGER NOT NULL, actor TEXT NOT NULL,
    action TEXT NOT NULL, subject TEXT, workerId TEXT, outcome TEXT NOT NULL, overrides TEXT NOT NULL, detail TEXT
  );
  CREATE INDEX eventsByTeam ON events (teamId);

  CREATE TABLE conversations (
    id TEXT NOT NULL, process TEXT NOT NULL, transcript TEXT, PRIMARY KEY (id, process)
  ) WITHOUT ROWID;

  CREATE TABLE listeners (topic TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (topic, path)) WITHOUT ROWID;
  `,
  `
  ALTER TABLE messages ADD COLUMN reason TEXT;
  ALTER TABLE messages ADD COLUMN exitCode INTEGER;
  ALTER TABLE records ADD COLUMN programEnd TEXT;
  ALTER TABLE workers ADD COLUMN tookMailMs INTEGER;
  ALTER TABLE messages ADD COLUMN lastWords TEXT;
  ALTER TABLE messages ADD COLUMN cuts INTEGER;
  ALTER TABLE workers ADD COLUMN profile TEXT;
  ALTER TABLE workers ADD COLUMN owed TEXT;
  ALTER TABLE workers ADD COLUMN leaseTaken TEXT;
  CREATE INDEX readQuestions ON messages (teamId, recipient) WHERE kind = 'question' AND state = 'delivered';

  ALTER TABLE workers ADD COLUMN worktreeStep TEXT;
  ALTER TABLE workers ADD COLUMN forgottenMs INTEGER;
  ALTER TABLE workers ADD COLUMN keptBranch TEXT;
  CREATE INDEX worktreeSteps ON workers (teamId) WHERE worktreeStep IS NOT NULL;

  ALTER TABLE messages ADD COLUMN git TEXT;
  CREATE INDEX unaccountedNews ON messages (teamId, recipient, about, sender)
    WHERE state = 'queued' AND git IS NULL AND (kind = 'report' OR reason IN ('exited', 'lost', 'error', 'silent'));

  ALTER TABLE records ADD COLUMN terminalName TEXT;
  CREATE TABLE layoutWrites (coreId TEXT PRIMARY KEY, atMs INTEGER NOT NULL, witness TEXT) WITHOUT ROWID;

  CREATE TABLE merges (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, workerId TEXT NOT NULL, repository TEXT NOT NULL, target TEXT NOT NULL,
    head TEXT NOT NULL, tip TEXT NOT NULL, "commit" TEXT NOT NULL, checked INTEGER NOT NULL, state TEXT NOT NULL,
    checkout TEXT, atMs INTEGER NOT NULL, spared TEXT NOT NULL DEFAULT '[]'
  );
  CREATE INDEX mergesByWorker ON merges (workerId);
  CREATE INDEX mergesByHead ON merges (head);
  CREATE INDEX movingMerges ON merges (atMs) WHERE state = 'moving';

  CREATE TABLE checks (
    id TEXT PRIMARY KEY, workerId TEXT NOT NULL, ok INTEGER NOT NULL, step TEXT NOT NULL, exitCode INTEGER,
    atMs INTEGER NOT NULL, log TEXT NOT NULL, line TEXT NOT NULL, ending TEXT NOT NULL, tail TEXT NOT NULL
  );

  ALTER TABLE teams ADD COLUMN autoMerge TEXT;
  CREATE TABLE board (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, name TEXT NOT NULL, nameKey TEXT NOT NULL, state TEXT NOT NULL,
    settled INTEGER NOT NULL, told INTEGER NOT NULL, revision INTEGER NOT NULL, "after" TEXT NOT NULL, target TEXT,
    agent TEXT, role TEXT, model TEXT, textDigest TEXT NOT NULL, authorId TEXT, reviewerId TEXT, submission TEXT,
    round TEXT, reviewed TEXT, approval TEXT, shown TEXT NOT NULL, returns TEXT NOT NULL, nudges TEXT NOT NULL,
    parked TEXT NOT NULL, keptOpen TEXT NOT NULL, commitId TEXT, createdMs INTEGER NOT NULL, hold TEXT,
    argv TEXT NOT NULL
  );
  CREATE INDEX tasksByName ON board (teamId, nameKey);
  CREATE INDEX tasksByAuthor ON board (authorId);
  CREATE INDEX tasksByReviewer ON board (reviewerId);
  CREATE INDEX unsettledTasks ON board (teamId) WHERE NOT settled;
  CREATE INDEX untoldTasks ON board (teamId) WHERE NOT told;
  CREATE TABLE taskEntries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, teamId TEXT NOT NULL, taskId TEXT NOT NULL, atMs INTEGER NOT NULL,
    facts TEXT NOT NULL, text TEXT NOT NULL
  );
  CREATE INDEX entriesByTask ON taskEntries (taskId);

  CREATE TABLE trusts (root TEXT PRIMARY KEY, digest TEXT NOT NULL, keys TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE ports (first INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
  `,
  `
  ALTER TABLE workers ADD COLUMN contextWindow INTEGER;
  ALTER TABLE workers ADD COLUMN promptedMs INTEGER;
  ALTER TABLE workers ADD COLUMN steeredBy TEXT;
  ALTER TABLE workers ADD COLUMN daemon TEXT;
  CREATE INDEX workersWithDaemon ON workers (teamId) WHERE daemon IS NOT NULL;
  ALTER TABLE board ADD COLUMN budgetFrom INTEGER;
  CREATE TABLE usages (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, final INTEGER NOT NULL, inputTokens INTEGER, cachedTokens INTEGER,
    outputTokens INTEGER, contextTokens INTEGER, contextWindow INTEGER, costUsd REAL, atLeast TEXT NOT NULL,
    tallies TEXT NOT NULL
  );
  CREATE INDEX usagesByTeam ON usages (teamId);

  ALTER TABLE teams ADD COLUMN drivenMs INTEGER;
  CREATE INDEX unforgottenWorkers ON workers (teamId) WHERE NOT forgotten;
  CREATE INDEX settledTasks ON board (teamId) WHERE settled;
  CREATE TABLE sightings (
    id INTEGER PRIMARY KEY, teamId TEXT NOT NULL, key TEXT NOT NULL, reason TEXT NOT NULL, taskId TEXT,
    messageId INTEGER, sinceMs INTEGER NOT NULL, personMs INTEGER, notified INTEGER NOT NULL, seenMs INTEGER NOT NULL,
    goneMs INTEGER
  );
  CREATE INDEX sightingsByKey ON sightings (teamId, key);
  CREATE INDEX standingSightings ON sightings (teamId) WHERE goneMs IS NULL;
  CREATE TABLE permissions (
    id TEXT PRIMARY KEY, workerId TEXT NOT NULL, holder TEXT NOT NULL, answer TEXT, taken INTEGER NOT NULL,
    tool TEXT NOT NULL, input TEXT NOT NULL
  );
  `,
  `
  ALTER TABLE teams ADD COLUMN tag TEXT;
  ALTER TABLE teams ADD COLUMN home TEXT;
  ALTER TABLE records ADD COLUMN remote TEXT;
  ALTER TABLE workers ADD COLUMN homeTask TEXT;
  ALTER TABLE workers ADD COLUMN remote TEXT;
  ALTER TABLE board ADD COLUMN machine TEXT;
  ALTER TABLE messages ADD COLUMN origin TEXT;
  CREATE UNIQUE INDEX messageOrigins ON messages (teamId, origin) WHERE origin IS NOT NULL;

  CREATE TABLE machines (
    id TEXT PRIMARY KEY, teamId TEXT NOT NULL, coreId TEXT NOT NULL, name TEXT NOT NULL, listedAs TEXT NOT NULL,
    program TEXT NOT NULL, socket TEXT, root TEXT NOT NULL, tag TEXT, cursor INTEGER NOT NULL,
    counter INTEGER NOT NULL, mark INTEGER NOT NULL, roster TEXT, skewMs INTEGER NOT NULL, heard TEXT, missed TEXT, trouble TEXT
  );
  CREATE INDEX machinesByTeam ON machines (teamId);

  CREATE TABLE crossings (
    machineId TEXT NOT NULL, messageId INTEGER NOT NULL, step TEXT NOT NULL, PRIMARY KEY (machineId, messageId)
  ) WITHOUT ROWID;

  CREATE TABLE homeCalls (
    id TEXT PRIMARY KEY, workerId TEXT, atMs INTEGER NOT NULL, runner TEXT, calledOff INTEGER NOT NULL, outcome TEXT
  );
  CREATE INDEX homeCallsByTime ON homeCalls (atMs);
  `,
];
