import { gateThread, USER } from "../../core/names.js";
import type { Payload } from "../../core/payload.js";
import { MESSAGES, type Step, stepsOf } from "../../protocol/definition.js";
import { canonicalLabels } from "../../protocol/labels.js";
import type { Spec } from "../../protocol/state.js";
import type { Bus } from "../bus.js";
import type { Content } from "../mail/input.js";
import { topicState } from "./follow.js";

/** The kind and labels of a reply on a topic's thread. Those of the original would repeat its step. */
export async function replyOnTopic(
  bus: Bus,
  topic: string,
  original: Payload,
  input: Content & { from: string },
): Promise<Pick<Content, "kind" | "labels">> {
  if (original.thread === gateThread(topic)) {
    return { kind: input.kind || (input.from === USER ? "answer" : "status"), labels: input.labels };
  }
  const { spec } = await topicState(bus, topic);
  if (!spec) return { kind: input.kind, labels: input.labels };
  const labels = canonicalLabels(input.labels);
  const step = labelledStep(spec, labels) ?? answeringStep(spec, original, input);
  const unlabelled = step.label && !labels.some((label) => label.startsWith("phase:"));
  return { kind: input.kind || step.kind, labels: unlabelled ? [step.label ?? "", ...labels] : labels };
}

function labelledStep(spec: Spec, labels: readonly string[] = []): Step | undefined {
  return stepsOf(spec.protocol).find(({ label }) => label !== undefined && labels.includes(label));
}

/** It depends on the original alone, never on the phase, so that a retry makes the same message. */
function answeringStep(spec: Spec, original: Payload, input: Content & { from: string }): Step {
  const { rounds, draft, review } = spec.protocol;
  const answered = labelledStep(spec, original.labels);
  if (input.kind === MESSAGES.progress.kind) return MESSAGES.progress;
  if (answered === MESSAGES.request) return rounds[0] ?? MESSAGES.progress;
  if (answered === draft && input.from !== original.from) return review;
  const debated = answered === draft || answered === review || rounds.some((round) => round === answered);
  return (debated && rounds.find(({ discussion }) => discussion)) || MESSAGES.progress;
}
