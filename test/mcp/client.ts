import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { AMQ } from "../support/process.js";

/** The official client, connected to `amq mcp` in a project. */
export async function connect(project, flags: string[], env = {}) {
  const client = new Client({ name: "test", version: "1" });
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [AMQ, "mcp", ...flags],
    cwd: project.folder,
    env: { ...project.env, ...env },
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const raw = async (name, args = {}, options = undefined) => {
    const { content, isError } = await client.callTool({ name, arguments: args }, options);
    return { isError, blocks: content.map(({ text }) => text) };
  };
  const expecting = (failure) => async (name, args) => {
    const { isError = false, blocks } = await raw(name, args);
    if (isError !== failure) throw new Error(`${name}: ${blocks}`);
    return JSON.parse(blocks[0]);
  };
  return { client, transport, raw, call: expecting(false), refused: expecting(true) };
}
