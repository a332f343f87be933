// Stands in for a harness's process: it starts hooks, shell commands and the MCP server as its children.
import { spawnSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

let client;

const actions = {
  shell({ command, input, env }) {
    const { status, stdout, stderr } = spawnSync("sh", ["-c", command], { input, env, encoding: "utf8" });
    return { code: status, stdout, stderr };
  },
  async tool({ server, ...call }) {
    if (!client) {
      client = new Client({ name: "host", version: "1" });
      await client.connect(new StdioClientTransport(server));
    }
    return JSON.parse((await client.callTool(call)).content[0].text);
  },
};

process.on("message", async ([action, request]) => process.send(await actions[action](request)));
process.on("disconnect", () => process.exit());
