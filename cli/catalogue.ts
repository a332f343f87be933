export type Group = "Everyday" | "Mail" | "Workflows" | "Agents" | "Project" | "Teams" | "Upkeep";

export interface Listed {
  group: Group;
  summary: string;
}

/** Every command, in the order of `amq --help`. Each is `commands/<name>.ts`, bundled by itself. */
export const CATALOGUE: Readonly<Record<string, Listed>> = {
  init: { group: "Everyday", summary: "Set up a project" },
  status: { group: "Everyday", summary: "Show all that waits on me" },
  send: { group: "Everyday", summary: "Send a message" },
  drain: { group: "Everyday", summary: "Show unread mail and mark it read" },
  spec: { group: "Everyday", summary: "Take a topic from request to approved plan" },
  gate: { group: "Everyday", summary: "List, answer, await and check a person's approvals" },
  demo: { group: "Everyday", summary: "Watch two scripted agents run a spec" },

  reply: { group: "Mail", summary: "Answer a message on its thread" },
  list: { group: "Mail", summary: "List mail without consuming it" },
  read: { group: "Mail", summary: "Show one message and mark it read" },
  watch: { group: "Mail", summary: "Wait for unread mail" },
  thread: { group: "Mail", summary: "Show a thread" },

  keygen: { group: "Project", summary: "Create a signing key" },
  approver: { group: "Project", summary: "Manage the people whose signatures open gates" },
};
