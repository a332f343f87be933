export const MIB: number = 1024 * 1024;

/** Sizes that input may not pass. Each is refused before anything is stored. */
export const LIMITS = {
  bodyBytes: 10 * MIB,
  subjectBytes: 4096,
  contextBytes: 256 * 1024,
  contextDepth: 64,
  // Percent-encoding triples this, and NATS drops a connection whose subject nears 4 kB.
  threadBytes: 512,
  handleLength: 100,
  recipients: 1000,
  labels: 64,
  labelBytes: 256,
  refs: 1000,
  idBytes: 256,
  settingsFileBytes: MIB,
  approvalFileBytes: 256 * MIB,
} as const;

/** The largest envelope that those limits allow, which a server's `max_payload` should fit. */
export const MAX_ENVELOPE_BYTES: number = 12 * MIB;
