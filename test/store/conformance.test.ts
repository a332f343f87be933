import { describe, inject } from "vitest";
import { storeConformance } from "./conformance.js";

describe("SQLite", () => storeConformance(() => undefined));
describe("NATS", () => storeConformance(() => inject("natsUrl")));
