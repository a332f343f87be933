import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GateDetail } from "../../../src/bus/topics/gates.js";
import type { GateView } from "../../../src/console/views/gate.js";
import { countOf } from "../../../src/core/text.js";
import type { GateVerdict } from "../../../src/gate/state.js";
import { overview, roster } from "../../data/project.js";
import { GateBadge, Time } from "../../parts/basics.js";
import { Choice, Form, named, Select, TextField } from "../../parts/forms.js";
import { Markdown, Source } from "../../parts/markdown.js";
import { gateLink } from "../../routes.js";
import { SignDialog } from "../../signing/dialog.js";
import { visible } from "../../text/visible.js";

const WORDS: Readonly<Record<GateVerdict, { verb: string; field: string }>> = {
  approved: { verb: "Approve", field: "Direction for the work (optional)" },
  denied: { verb: "Deny", field: "Your reasons" },
  answered: { verb: "Answer", field: "Your answer" },
};

/** Words typed for a request outlive a visit to another page, and the request's replacement. */
const typed = new Map<string, string>();

function verdictsFor({ gate, spec }: GateView): GateVerdict[] {
  if (gate.type === "approval") return ["approved", "denied", "answered"];
  return spec ? ["answered"] : ["answered", "approved", "denied"];
}

export function Decision({ view }: { view: GateView }): VNode {
  const { session, topic, id, plan, reviews, from, type } = view.gate;
  const verdicts = verdictsFor(view);
  const memory = `${session}/${topic}/${plan ? "plan" : id}`;
  const [verdict, setVerdict] = useState(verdicts[0] ?? "answered");
  const [comment, setComment] = useState(typed.get(memory) ?? "");
  const [worker, setWorker] = useState(view.spec?.main ?? from);
  const [signing, setSigning] = useState(false);
  const { verb, field } = WORDS[verdict];
  const assigns = verdict === "approved" && plan !== undefined;
  const assignee = assigns && worker !== view.spec?.main ? worker : undefined;
  const covered = plan
    ? `draft ${plan.number} and ${countOf(reviews.length, "review")}`
    : `${from}'s request`;
  const remember = (text: string): void => {
    typed.set(memory, text);
    setComment(text);
  };
  const onSigned = (): void => {
    typed.delete(memory);
    setSigning(false);
  };
  return (
    <section class="card padded decision" aria-label="Your decision">
      <Form onSubmit={() => setSigning(true)}>
        <h2>Your decision</h2>
        {verdicts.length > 1 && (
          <Choice
            label="Verdict"
            options={verdicts.map((each) => [each, WORDS[each].verb])}
            value={verdict}
            onChange={setVerdict}
          />
        )}
        <TextField
          label={field}
          rows={3}
          required={verdict !== "approved"}
          value={comment}
          onChange={remember}
        />
        {assigns && (
          <Select label="Carried out by" options={named(roster())} value={worker} onChange={setWorker} />
        )}
        <button type="submit" class={verdict === "denied" ? "primary danger" : "primary"}>
          {verb} and sign
        </button>
        <p class="muted">
          Your signature covers {covered}, as shown here.
          {verdict === "answered" &&
            type === "approval" &&
            " An answer closes the request and approves nothing."}
        </p>
      </Form>
      {signing && (
        <SignDialog
          title={`${verb} ${visible(topic)}`}
          session={session}
          deed={{ act: verdict, topic, id, comment, assignee }}
          onSigned={onSigned}
          onClose={() => setSigning(false)}
        >
          <p>
            You {verb.toLowerCase()} {covered}.{assigns && ` ${worker} carries it out.`}
          </p>
          {comment && <Source text={comment} />}
        </SignDialog>
      )}
    </section>
  );
}

export function Outcome({ gate }: { gate: GateDetail }): VNode | null {
  const { answer, state, signed_by } = gate;
  const next = overview.state.value.data?.gates.find(({ position }) => position !== gate.position);
  if (!answer) return null;
  return (
    <section class="card padded stack" aria-label="Outcome">
      <h2 class="line">
        <span class="grows">Outcome</span> <GateBadge state={state} />
      </h2>
      <p class="muted" role="status">
        Signed by {signed_by} <Time at={answer.created} />.
        {answer.assignee && ` Assigned to ${answer.assignee}.`}
      </p>
      {answer.comment && <Markdown text={answer.comment} />}
      {next && (
        <a class="button" href={gateLink(next)}>
          Next gate
        </a>
      )}
    </section>
  );
}
