import { amqWarnings } from "../bus/data/amq/leftovers.js";
import type { Check } from "./check.js";

export const checkAmq: Check = ({ root, env }) =>
  amqWarnings(root, env).map(({ message, next }) => ({ name: "AMQ", status: "warn", message, next }));
