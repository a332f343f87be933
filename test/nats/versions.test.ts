import { expect, test } from "vitest";
import { deletesInAnyOrder, versionFault } from "../../src/store/nats/versions.js";

test.each([
  ["2.8.4", false, false],
  ["2.9.10", true, false],
  ["2.9.25", true, false],
  ["2.10.0", false, false],
  ["2.10.7", false, false],
  ["2.10.24", false, false],
  ["2.10.25", true, true],
  ["2.11.0-beta.2", true, true],
  ["3.0.0", true, true],
])("nats-server %s: usable %s, deletes in any order %s", (version, usable, deletes) => {
  expect([versionFault(version) === undefined, deletesInAnyOrder(version)]).toEqual([usable, deletes]);
});
