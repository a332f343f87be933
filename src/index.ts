export { Bus, openBus } from "./bus/bus.js";
export { type AmqImported, type AmqImportOptions, importAmq } from "./bus/data/amq/import.js";
export type { Unreadable } from "./bus/data/amq/survey.js";
export { type Archived, type ArchiveOptions, archive } from "./bus/data/archive.js";
export {
  backup,
  type Exported,
  exportProject,
  exportToFile,
  type FileTarget,
  type Withheld,
} from "./bus/data/export.js";
export type { Progress } from "./bus/data/progress.js";
export { importFile, type Restored, type RestoreOptions, restore } from "./bus/data/restore.js";
export { type Problem, type Verified, verify } from "./bus/data/verify.js";
export {
  type DeadLetter,
  listDeadLetters,
  purgeDeadLetters,
  type Retried,
  readDeadLetter,
  retryDeadLetters,
} from "./bus/mail/dead-letters.js";
export { type Drained, type DrainedMessage, type DrainOptions, drain, read } from "./bus/mail/drain.js";
export {
  type Listing,
  type ListOptions,
  list,
  type MailFilter,
  type Watched,
  type WatchOptions,
  watch,
} from "./bus/mail/inbox.js";
export type { Content } from "./bus/mail/input.js";
export { type Arrived, type MonitorOptions, monitor } from "./bus/mail/monitor.js";
export type { Sent } from "./bus/mail/post.js";
export { listReceipts, type Receipt, type ReceiptWaited, waitForReceipt } from "./bus/mail/receipts.js";
export { type Replied, type ReplyInput, reply } from "./bus/mail/reply.js";
export type { Route, Routed } from "./bus/mail/route.js";
export { type Hit, type Searched, type SearchOptions, search } from "./bus/mail/search.js";
export { type SendInput, send } from "./bus/mail/send.js";
export { readThread, type ThreadOptions } from "./bus/mail/thread.js";
export { listThreads, type ThreadSummary } from "./bus/mail/threads.js";
export { type Trace, trace } from "./bus/mail/trace.js";
export type { Header, Message } from "./bus/message.js";
export {
  type Attendance,
  type Attendee,
  listPresence,
  type Presence,
  setPresence,
  who,
} from "./bus/presence.js";
export { addAgents, type Roster, removeAgents } from "./bus/project/agents.js";
export { type Initialised, type InitOptions, init } from "./bus/project/init.js";
export {
  type Approver,
  addApprover,
  changeRoster,
  listApprovers,
  removeApprover,
} from "./bus/project/membership.js";
export { createSession, listSessions, type Session } from "./bus/project/sessions.js";
export type { RootOptions } from "./bus/root.js";
export { cancelRun } from "./bus/runs/cancel.js";
export { type ListedRun, listRuns } from "./bus/runs/catalogue.js";
export { type Answerer, type Assignment, commandAnswerer } from "./bus/runs/exec.js";
export type { Builtin, Check, Mirror, Pack, Packs } from "./bus/runs/extensions.js";
export { listGraphs, showGraph, trustGraph, trustRun } from "./bus/runs/graphs.js";
export type { GraphSource, LoadedGraph } from "./bus/runs/load.js";
export { type NextEnvelope, type NextOptions, nextInRun } from "./bus/runs/next.js";
export { postResult, type ResultInput } from "./bus/runs/post.js";
export { createRun, type RunInput, startRun } from "./bus/runs/start.js";
export {
  type RunDetail,
  runStatus,
  type StepDetail,
  showRun,
  showStep,
  traceRun,
  waitForRun,
} from "./bus/runs/views.js";
export { type WorkOptions, workRun } from "./bus/runs/work.js";
export { type Status, status } from "./bus/status.js";
export {
  type Invited,
  type InviteOptions,
  invite,
  inviteHere,
  type Revoked,
  revoke,
} from "./bus/teams/invite.js";
export { type Joined, type JoinOptions, joinProject } from "./bus/teams/join.js";
export { type Migrated, type MigrateOptions, migrate } from "./bus/teams/migrate.js";
export { listGates, listSpecs } from "./bus/topics/catalogue.js";
export { checkGate, type GateCheck, type GateDetail, showGate, waitForGate } from "./bus/topics/gates.js";
export { loadProtocol } from "./bus/topics/protocols.js";
export { exportSpec } from "./bus/topics/record.js";
export { type AnswerInput, answerGate, type InterventionInput, intervene } from "./bus/topics/signed.js";
export {
  presentSpec,
  requestApproval,
  type StartInput,
  type StepInput,
  sendSpecStep,
  specTemplate,
  startSpec,
} from "./bus/topics/spec.js";
export { type SpecWaited, specStatus, waitForTurn } from "./bus/topics/spec-status.js";
export { type GateWatchOptions, watchGates } from "./bus/topics/watch.js";
export type { WaitOptions } from "./bus/wait.js";
export { type Fault, GatepostError } from "./core/errors.js";
export { toJson } from "./core/json.js";
export { LIMITS } from "./core/limits.js";
export { KINDS, type Kind, PRIORITIES, type Priority } from "./core/payload.js";
export type { Finding } from "./doctor/check.js";
export { type Diagnosis, doctor } from "./doctor/doctor.js";
export type { GateSummary, SpecStatus } from "./gate/summary.js";
export { toMermaid } from "./graph/mermaid.js";
export type { Envelope, IssuedNode } from "./graph/run/envelope.js";
export type { RunProgress } from "./graph/run/progress.js";
export { createKeyFile, type KeyFile, readKeyFile, relockKey, unlockKey } from "./keys/key-file.js";
export { fingerprintOf, type Signer } from "./keys/signing.js";
export { type ServerStatus, serverStatus, startServer, stopServer } from "./server/local.js";
export { type Permissions, permissionsFor } from "./server/permissions.js";
export type { Connecting, Login, TlsSettings } from "./store/server.js";
export type { BrainstormVerdict } from "./workflows/brainstorm/report.js";
export {
  type BrainstormOptions,
  createBrainstorm,
  discover,
  resumeBrainstorm,
} from "./workflows/brainstorm/start.js";
export type { ComposeVerdict } from "./workflows/compose/pack.js";
export { createComposition, editComposition, resumeComposition } from "./workflows/compose/start.js";
export type { DiscussVerdict } from "./workflows/discuss/pack.js";
export { createDiscussion, type DiscussionOptions, resumeDiscussion } from "./workflows/discuss/start.js";
export type { Launched, LaunchOptions } from "./workflows/launch.js";
export { listTemplates } from "./workflows/play/preview.js";
export { createPlay, playStatus, resumePlay } from "./workflows/play/start.js";
export type { PlayState } from "./workflows/play/state.js";
export { createPattern, resumePattern } from "./workflows/specialists/start.js";
export type { Template } from "./workflows/templates/template.js";
