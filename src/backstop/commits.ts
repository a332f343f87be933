import { readLimited } from "../core/files.js";
import { MIB } from "../core/limits.js";
import { canonicalTopic } from "../core/names.js";
import { checkPublicKey } from "../keys/signing.js";
import { approvalPath, objectionToApproval, type Trust } from "./approval.js";
import { fileAt, git, tryGit } from "./git.js";

export interface Policy extends Trust {
  /** Refuses a commit that names no spec, unless it is a merge. */
  requireTrailer?: boolean | undefined;
}

export interface CommitCheck {
  /** Empty for the commit being made. */
  commit: string;
  topics: string[];
  problems: string[];
}

interface Commit {
  commit: string;
  trailers: string;
  merge: boolean;
}

/** Checks each commit of a range, such as `main..HEAD`, or a single commit, against the approvals in its own tree. */
export async function checkCommits(cwd: string, range: string, policy: Policy): Promise<CommitCheck[]> {
  const format = "--format=%H %P%n%(trailers:only,unfold)";
  const log = git(cwd, [
    "log",
    "-z",
    "--no-show-signature",
    format,
    "--no-walk",
    "--end-of-options",
    range,
    "--",
  ]);
  const checks: CommitCheck[] = [];
  for (const record of log.split("\0").filter(Boolean)) {
    const [commit = "", ...parents] = record.split("\n", 1).join().split(" ");
    checks.push(await checkCommit(cwd, { commit, trailers: record, merge: parents.length > 1 }, policy));
  }
  return checks;
}

/** Checks the commit being made: its message file against the staged approvals. */
export function checkPendingCommit(cwd: string, messagePath: string, policy: Policy): Promise<CommitCheck> {
  const message = readLimited(messagePath, 64 * MIB, "the commit message");
  const trailers = git(cwd, ["interpret-trailers", "--parse", "--no-divider"], message);
  const merge = "output" in tryGit(cwd, ["rev-parse", "--verify", "MERGE_HEAD"]);
  return checkCommit(cwd, { commit: "", trailers, merge }, policy);
}

async function checkCommit(
  cwd: string,
  { commit, trailers, merge }: Commit,
  policy: Policy,
): Promise<CommitCheck> {
  const trust = { ...policy, approvers: policy.approvers.map(checkPublicKey) };
  const topics = [...trailers.matchAll(/^spec *: *(\S.*)$/gim)].map(([, topic = ""]) =>
    canonicalTopic(topic),
  );
  const problems =
    topics.length === 0 && policy.requireTrailer && !merge ? ['it has no "Spec: TOPIC" trailer'] : [];
  for (const topic of topics) {
    const path = approvalPath(topic);
    const text = fileAt(cwd, commit, path);
    const objection =
      text === undefined ? "the commit does not hold it" : await objectionToApproval(text, topic, trust);
    if (objection) problems.push(`"${topic}" needs its approval in ${path}, but ${objection}`);
  }
  return { commit, topics, problems };
}
